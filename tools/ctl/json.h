#ifndef TESSERA_TOOLS_CTL_JSON_H_
#define TESSERA_TOOLS_CTL_JSON_H_

#include <string>

namespace google::protobuf {
class Message;
}

namespace tessera::ctl {

// One line of JSON, with the field names of the .proto file. Unlike in protobuf's own mapping,
// 64-bit integers are numbers. Zeros and empty lists are present, and bytes are base64.
std::string ToJson(const google::protobuf::Message& message);

// With its quotes. `text` must be UTF-8.
std::string JsonString(const std::string& text);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_JSON_H_
