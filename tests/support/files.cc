#include "tests/support/files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace tessera::test {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "tessera-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ReadFile(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void WriteFile(const std::string& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

std::string SourcePath(const std::string& relative) { return TESSERA_SOURCE_DIR "/" + relative; }

std::string SharedPath(const std::string& relative) { return SourcePath("../shared/" + relative); }

bool HaveSharedData() { return std::filesystem::exists(SharedPath("data")); }

}  // namespace tessera::test
