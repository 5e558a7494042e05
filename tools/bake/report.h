#ifndef TESSERA_TOOLS_BAKE_REPORT_H_
#define TESSERA_TOOLS_BAKE_REPORT_H_

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/format/page_file.h"
#include "tools/bake/bake.h"
#include "tools/bake/inspect.h"

namespace tessera::bake {

// What is printed about one page file.
struct FileReport {
  std::string path;
  PageFileHeader header;
  StorageFacts storage;
  bool verified = false;
  std::optional<BakeResult> bake;
};

struct FolderReport {
  struct Failure {
    std::string input;
    std::string cause;
  };
  std::vector<FileReport> files;
  std::vector<Failure> failures;
};

// Each ends with a newline.
std::string ToText(const FileReport& report);
std::string ToJson(const FileReport& report);
// The totals only, as the files' own lines are printed while they are baked.
std::string ToText(const FolderReport& report);
std::string ToJson(const FolderReport& report);

}  // namespace tessera::bake

#endif  // TESSERA_TOOLS_BAKE_REPORT_H_
