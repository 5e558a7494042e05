#include "common/base/command_output.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"

namespace tessera {

Result<CommandOutput> RunForOutput(const std::vector<std::string>& arguments) {
  const UniqueFd file(memfd_create("output", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot run " + arguments[0]);
  ASSIGN_OR_RETURN(Subprocess process, Subprocess::Start(arguments, {.output_fd = file.get()}));
  CommandOutput output{process.Wait()};
  output.text.resize(lseek(file.get(), 0, SEEK_END));
  RETURN_IF_ERROR(ReadAt(file.get(), 0, std::as_writable_bytes(std::span(output.text))));
  return output;
}

}  // namespace tessera
