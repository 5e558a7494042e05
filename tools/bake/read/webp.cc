#include "tools/bake/read/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "tools/bake/read/color_spaces.h"
#include "tools/bake/read/container.h"

namespace tessera::bake {

Result<DecodedImage> DecodeWebp(std::span<const std::byte> file) {
  const WebPData data{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        &WebPDemuxDelete);
  WebPBitstreamFeatures features{};
  if (!chunks || WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
    return DataLossError("damaged or truncated");
  if (features.has_animation != 0) return Unsupported("animated WebP files");

  DecodedImage image{{.width = static_cast<uint32_t>(features.width),
                      .height = static_cast<uint32_t>(features.height),
                      .channels = features.has_alpha != 0 ? 4U : 3U}};
  image.rows.resize(image.info.RowBytes(0) * image.info.height);
  const auto decode = features.has_alpha != 0 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode(data.bytes, data.size, reinterpret_cast<uint8_t*>(image.rows.data()),
             image.rows.size(), static_cast<int>(image.info.RowBytes(0))) == nullptr)
    return DataLossError("damaged or truncated");

  if (WebPChunkIterator profile{}; WebPDemuxGetChunk(chunks.get(), "ICCP", 1, &profile) != 0) {
    TakeProfile({reinterpret_cast<const char*>(profile.chunk.bytes), profile.chunk.size},
                image.info);
    WebPDemuxReleaseChunkIterator(&profile);
  }
  return image;
}

}  // namespace tessera::bake
