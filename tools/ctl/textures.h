#ifndef TESSERA_TOOLS_CTL_TEXTURES_H_
#define TESSERA_TOOLS_CTL_TEXTURES_H_

#include <string>

#include "tools/inspect/inspector_client.h"

namespace tessera::ctl {

// By its number, its name, the end of its path, or any path to its file.
Result<uint32_t> FindTexture(const InspectorClient& daemon, const std::string& text);

std::string DisplayName(const v1::TextureStatus& texture);
// "over budget" for OVER_BUDGET.
std::string Spoken(const std::string& enum_name);

std::string TexturesText(const v1::TextureList& list);
std::string ExplanationText(const v1::Explanation& explanation);

}  // namespace tessera::ctl

#endif  // TESSERA_TOOLS_CTL_TEXTURES_H_
