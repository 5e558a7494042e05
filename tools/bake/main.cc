// tessera-bake: turns images into page files, and looks into those.
#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_format.h"
#include "common/base/command_line.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "tools/bake/bake.h"
#include "tools/bake/extract.h"
#include "tools/bake/folder.h"
#include "tools/bake/inspect.h"
#include "tools/bake/options.h"
#include "tools/bake/parallel.h"
#include "tools/bake/report.h"

namespace tessera::bake {
namespace {

template <typename Report>
void Print(const Report& report, const Options& options) {
  if (options.quiet && !options.json) return;
  std::fputs((options.json ? ToJson(report) : ToText(report)).c_str(), stdout);
  std::fflush(stdout);
}

Result<FileReport> Describe(const std::string& path, const PageFileReader& file) {
  const Result<StorageFacts> storage = MeasureStorage(file);
  RETURN_IF_ERROR(Annotate(storage.status(), path));
  return FileReport{path, file.header(), *storage};
}

Result<FileReport> BakeAndDescribe(const BakeRequest& request) {
  ASSIGN_OR_RETURN(BakeResult result, Bake(request));
  ASSIGN_OR_RETURN(const PageFileReader file, PageFileReader::Open(request.output));
  ASSIGN_OR_RETURN(FileReport report, Describe(request.output, file));
  report.bake = std::move(result);
  return report;
}

// One bad image does not stop the others.
Status BakeFolder(BakeRequest request, const Options& options) {
  if (options.output.ends_with(".tsr")) {
    return InvalidArgumentError(
        "a folder is baked into a folder of page files; for one material, name its images");
  }
  ASSIGN_OR_RETURN(const auto entries, ListFolder(options.inputs[0], options.output));
  request.skip_if_up_to_date = !options.force;
  FolderReport folder;
  for (const FolderEntry& entry : entries) {
    const std::filesystem::path parent = std::filesystem::path(entry.output).parent_path();
    std::error_code error;
    std::filesystem::create_directories(parent, error);
    if (error) return ErrnoError(error.value(), "cannot create " + parent.string());
    request.layers[0].path = entry.input;
    request.output = entry.output;
    if (Result<FileReport> report = BakeAndDescribe(request); report.ok()) {
      if (!options.json) Print(*report, options);
      folder.files.push_back(*std::move(report));
    } else {
      folder.failures.push_back({entry.input, report.status().message()});
      absl::FPrintF(stderr, "tessera-bake: %s\n", Printable(folder.failures.back().cause));
    }
  }
  Print(folder, options);
  if (folder.failures.empty()) return OkStatus();
  return AbortedError(
      absl::StrFormat("%d of %d images were not baked", folder.failures.size(), entries.size()));
}

Status RunBake(const Options& options) {
  ASSIGN_OR_RETURN(const BakeRequest request, options.ToBakeRequest());
  std::error_code error;
  if (options.inputs.size() == 1 && std::filesystem::is_directory(options.inputs[0], error))
    return BakeFolder(request, options);
  ASSIGN_OR_RETURN(const FileReport report, BakeAndDescribe(request));
  Print(report, options);
  return OkStatus();
}

Status Run(const Options& options) {
  ASSIGN_OR_RETURN(const Mode mode, options.ChosenMode());
  if (mode == Mode::kBake) return RunBake(options);

  const std::string& path = options.inputs[0];
  ASSIGN_OR_RETURN(const PageFileReader file, PageFileReader::Open(path));
  if (mode == Mode::kExtract) {
    RETURN_IF_ERROR(
        Annotate(Extract(file, {options.udim, options.layer, options.mip, options.output}), path));
    if (!options.json) return OkStatus();
  } else if (mode == Mode::kVerify) {
    Progress progress(!options.quiet);
    RETURN_IF_ERROR(Annotate(Verify(file, progress), path));
  }
  ASSIGN_OR_RETURN(FileReport report, Describe(path, file));
  report.verified = mode == Mode::kVerify;
  Print(report, options);
  return OkStatus();
}

}  // namespace
}  // namespace tessera::bake

int main(int argc, char** argv) {
  // A limit on file size is then an error like a full disk, not a core dump.
  std::signal(SIGXFSZ, SIG_IGN);
  // Rows come and go by the thousand; without this, each would be mapped and faulted in afresh.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // They are freed by other threads than made them, so a heap for each thread would only grow.
  mallopt(M_ARENA_MAX, 1);

  tessera::CommandLine command_line("tessera-bake",
                                    "Bakes images into Tessera page files, and looks into those.");
  tessera::bake::Options options(command_line.root());
  return command_line.Run(argc, argv, [&] {
    return tessera::bake::WithThreads(options.threads, [&] { return tessera::bake::Run(options); });
  });
}
