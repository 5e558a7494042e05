#ifndef TESSERA_COMMON_FORMAT_TRACE_WRITER_H_
#define TESSERA_COMMON_FORMAT_TRACE_WRITER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "common/base/atomic_file.h"
#include "common/base/status.h"
#include "common/format/trace.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming)

namespace tessera {

// Writes a trace as it happens, gzipped if its name ends in ".gz". The file appears, whole, on
// Finish(). The steps must keep what Trace says of them, so a recording that starts late begins
// with the views as they are, and a client that closes a texture first leaves its pages.
class TraceWriter {
 public:
  static Result<TraceWriter> Create(const std::string& path);

  // At any time. Returns the number by which later steps name the texture.
  uint32_t Declare(const TextureLayout& layout);
  void Write(const TraceStep& step);
  // Reports any write that failed. Nothing may follow it.
  Status Finish();

 private:
  using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile_s*)>;

  TraceWriter(AtomicFile file, Stream stream)
      : file_(std::move(file)), stream_(std::move(stream)) {}
  void WriteLine(std::string line);

  AtomicFile file_;
  Stream stream_;
  uint32_t textures_ = 0;
  Status status_;
};

}  // namespace tessera

#endif  // TESSERA_COMMON_FORMAT_TRACE_WRITER_H_
