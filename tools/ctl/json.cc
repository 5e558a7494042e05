#include "tools/ctl/json.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/reflection.h>

#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"

namespace tessera::ctl {
namespace {

using Json = nlohmann::ordered_json;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

Json ObjectOf(const Message& message);

// `index` counts only in a repeated field.
Json ValueOf(const Message& message, const FieldDescriptor* field, int index = 0) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
#define TESSERA_GET(Type)                                                 \
  (field->is_repeated() ? fields.GetRepeated##Type(message, field, index) \
                        : fields.Get##Type(message, field))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return TESSERA_GET(Int32);
    case FieldDescriptor::CPPTYPE_INT64:
      return TESSERA_GET(Int64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return TESSERA_GET(UInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return TESSERA_GET(UInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return TESSERA_GET(Double);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return TESSERA_GET(Float);
    case FieldDescriptor::CPPTYPE_BOOL:
      return TESSERA_GET(Bool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return TESSERA_GET(Enum)->name();
    case FieldDescriptor::CPPTYPE_STRING:
      return field->type() == FieldDescriptor::TYPE_BYTES ? absl::Base64Escape(TESSERA_GET(String))
                                                          : TESSERA_GET(String);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ObjectOf(TESSERA_GET(Message));
  }
#undef TESSERA_GET
  return nullptr;
}

Json MapOf(const Message& message, const FieldDescriptor* field) {
  std::map<std::string, Json> sorted;
  for (const Message& entry : message.GetReflection()->GetRepeatedFieldRef<Message>(message, field))
    sorted[ValueOf(entry, field->message_type()->map_key())] =
        ValueOf(entry, field->message_type()->map_value());
  return sorted;
}

Json ObjectOf(const Message& message) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  Json object = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->is_map()) {
      object[field->name()] = MapOf(message, field);
    } else if (field->is_repeated()) {
      Json& list = object[field->name()] = Json::array();
      for (int index = 0; index < fields.FieldSize(message, field); ++index)
        list.push_back(ValueOf(message, field, index));
    } else if (!field->has_presence() || fields.HasField(message, field)) {
      object[field->name()] = ValueOf(message, field);
    }
  }
  return object;
}

}  // namespace

std::string ToJson(const Message& message) { return ObjectOf(message).dump() + "\n"; }

std::string JsonString(const std::string& text) { return Json(text).dump(); }

}  // namespace tessera::ctl
