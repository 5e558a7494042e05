#include "common/format/trace_writer.h"

#include <zlib.h>

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/format/format.h"

namespace tessera {

Result<TraceWriter> TraceWriter::Create(const std::string& path) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  ASSIGN_OR_RETURN(UniqueFd fd, Duplicate(file.fd()));
  // The fastest compression, or none.
  Stream stream(gzdopen(fd.get(), path.ends_with(".gz") ? "wb1" : "wbT"), gzclose);
  if (!stream) return ErrnoError(path);
  fd.Release();
  TraceWriter writer(std::move(file), std::move(stream));
  writer.WriteLine(absl::StrCat(std::string(kTraceMagic), " ", kTraceVersion));
  return writer;
}

uint32_t TraceWriter::Declare(const TextureLayout& layout) {
  const TextureDesc& desc = layout.desc();
  std::vector<std::string> formats;
  formats.reserve(desc.layers.size());
  for (const Layer& layer : desc.layers) formats.emplace_back(InfoOf(layer.format).name);
  WriteLine(absl::StrFormat("texture %d %dx%d page=%d border=%d mips=%d formats=%s", textures_,
                            desc.width, desc.height, desc.page_size, desc.border, desc.mips,
                            absl::StrJoin(formats, ",")));
  return textures_++;
}

void TraceWriter::Write(const TraceStep& step) {
  std::string line = absl::StrCat(step.frame, " ", step.client);
  for (const auto& [page, enters] : step.events) {
    line += enters ? " +" : " -";
    if (page.texture() != 0) absl::StrAppend(&line, page.texture(), "/");
    absl::StrAppend(&line, page.mip(), "/", page.x(), "/", page.y());
  }
  WriteLine(std::move(line));
}

void TraceWriter::WriteLine(std::string line) {
  line += '\n';
  if (status_.ok() && gzwrite(stream_.get(), line.data(), line.size()) == 0)
    status_ = ErrnoError(file_.path());
}

Status TraceWriter::Finish() {
  RETURN_IF_ERROR(status_);
  if (gzclose(stream_.release()) != Z_OK) return ErrnoError(file_.path());
  return file_.Commit();
}

}  // namespace tessera
