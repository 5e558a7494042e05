#ifndef TESSERA_CLIENT_IMAGES_RUN_BAKER_H_
#define TESSERA_CLIENT_IMAGES_RUN_BAKER_H_

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/status.h"

namespace tessera {

// Has tessera-bake write `output`, which must not exist, and kills it at the deadline. The program
// is $TESSERA_BAKE, or else Tessera's own. Its complaint becomes the error.
Status RunBaker(const std::vector<std::string>& images, const std::vector<std::string>& options,
                const std::string& output, Clock::time_point deadline);

}  // namespace tessera

#endif  // TESSERA_CLIENT_IMAGES_RUN_BAKER_H_
