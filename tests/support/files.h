// Scratch folders, and the optional sample data beside the checkout.
#ifndef TESSERA_TESTS_SUPPORT_FILES_H_
#define TESSERA_TESTS_SUPPORT_FILES_H_

#include <string>

namespace tessera::test {

// A private folder that goes with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, const std::string& content);

std::string SourcePath(const std::string& relative);
// Under ../shared, for example "data/materials/planet/bmng.jpg".
std::string SharedPath(const std::string& relative);
bool HaveSharedData();

}  // namespace tessera::test

#define SKIP_WITHOUT_SHARED_DATA() \
  if (!::tessera::test::HaveSharedData()) GTEST_SKIP() << "../shared is absent"

#endif  // TESSERA_TESTS_SUPPORT_FILES_H_
