#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/imageio.h>
#include <tiffio.h>

#include <array>
#include <cstring>
#include <deque>
#include <fstream>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "tools/bake/oiio/exr_layers.h"
#include "tools/bake/oiio/module.h"
#include "tools/bake/oiio/tiff_raster.h"
#include "tools/bake/parallel.h"
#include "tools/bake/read/color_spaces.h"
#include "tools/bake/read/container.h"

namespace tessera::bake {
namespace {

// Each reader keeps its own copy of the file's tile directory.
constexpr size_t kMaxTileReaders = 8;

// OpenImageIO swallows libtiff's warnings, and its errors in JPEG and YCbCr data.
thread_local std::string tiff_complaint;
// Without its palette, say, libtiff would take the image for grey.
thread_local bool tiff_tag_is_cut_off = false;

void KeepTiffError(thandle_t /*file*/, const char* /*module*/, const char* format, va_list values) {
  std::array<char, 256> text;
  std::vsnprintf(text.data(), text.size(), format, values);
  if (tiff_complaint.empty()) tiff_complaint = text.data();
}

void KeepTiffWarning(thandle_t file, const char* module, const char* format, va_list values) {
  if (absl::StartsWith(format, "IO error during reading")) tiff_tag_is_cut_off = true;
  if (module != nullptr && std::strcmp(module, "JPEGLib") == 0)
    KeepTiffError(file, module, format, values);
}

void SetUpLibraries() {
  TIFFSetErrorHandler(nullptr);  // libtiff's own two would print.
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandlerExt(KeepTiffError);
  TIFFSetWarningHandlerExt(KeepTiffWarning);
  OIIO::attribute("limits:imagesize_MB", 0);  // It guards readers that hold the whole image.
}

Status Damaged(const std::string& messages) {
  const std::string first = messages.substr(0, messages.find('\n'));
  return DataLossError("damaged or truncated" + (first.empty() ? "" : " (" + first + ")"));
}

// libtiff's first complaint is the cause. The reader gives a later one, or none.
Status Damaged(const OIIO::ImageInput& input) {
  const std::string messages = input.geterror();
  return Damaged(tiff_complaint.empty() ? messages : tiff_complaint);
}

// The JPEG and TIFF readers meet damage and yet return true, with made-up pixels.
Status Checked(const OIIO::ImageInput& input, absl::FunctionRef<bool()> read) {
  tiff_complaint.clear();
  if (read() && !input.has_error() && tiff_complaint.empty()) return OkStatus();
  return Damaged(input);
}

std::string BytesAt(const std::string& path, int offset, std::ios::seekdir from, size_t count) {
  std::string bytes(count, '\0');
  std::ifstream(path, std::ios::binary).seekg(offset, from).read(bytes.data(), count);
  return bytes;
}

// Up to 2.4 the name is "linear". Later ones add the primaries: "lin_srgb", "lin_rec709_scene".
bool NamesLinearColor(const std::string& space) {
  return absl::EqualsIgnoreCase(space, "linear") || absl::StartsWithIgnoreCase(space, "lin_");
}

class OiioSource : public ImageSource {
 public:
  OiioSource(std::string path, std::string format)
      : path_(std::move(path)), format_(std::move(format)) {}

  Status Open() {
    RETURN_IF_ERROR(AddReader());
    if (format_ == "openexr") {
      ASSIGN_OR_RETURN(const ExrPicture picture, FindExrPicture(*readers_[0]));
      part_ = picture.part;
      picks_ = picture.channels;
    }
    spec_ = readers_[0]->spec();
    if (Photometric() == PHOTOMETRIC_SEPARATED) {  // Again, now that AddReader() knows of the inks.
      readers_.clear();
      RETURN_IF_ERROR(AddReader());
      spec_ = readers_[0]->spec();
    }
    if (format_ == "tiff") raster_ = TiffRaster::Open(path_);
    if (raster_ && !raster_->needs_this_reader()) raster_.reset();
    comes_as_rgba_ = !raster_ && ComesAsRgba();
    RETURN_IF_ERROR(CheckKind());
    RETURN_IF_ERROR(ChooseWindow());
    RETURN_IF_ERROR(ChooseChannels());
    ChooseSampleType();
    ReadLabels();
    if (format_ == "tiff" || format_ == "openexr" || format_ == "gif") {
      if (readers_[0]->seek_subimage(1, 0))
        info_.notes.push_back(
            absl::StrFormat("holds several images; number %d is used", part_ + 1));
      readers_[0]->seek_subimage(part_, 0);
      readers_[0]->geterror();
    }
    return OkStatus();
  }

  Status Read(uint32_t /*level*/, uint32_t first_row, std::span<std::byte> into) override {
    const size_t row_bytes = info_.RowBytes(0);
    const int64_t left = std::max(0, -window_x_);
    const int64_t right = std::min<int64_t>(info_.width, int64_t{spec_.width} - window_x_);
    for (int64_t y = int64_t{window_y_} + first_row; !into.empty();
         ++y, into = into.subspan(row_bytes)) {
      const bool has_data = y >= 0 && y < spec_.height && left < right;
      if (!has_data || right - left < info_.width) std::memset(into.data(), 0, row_bytes);
      if (!has_data) continue;
      if (y < band_begin_ || y >= band_end_) RETURN_IF_ERROR(LoadBand(y));
      const std::byte* from =
          &band_[((y - band_begin_) * spec_.width + left + window_x_) * StoredPixelBytes()];
      std::byte* to = &into[left * info_.pixel_bytes()];
      if (info_.type == SampleType::kUint8) Convert<uint8_t>(from, right - left, to);
      if (info_.type == SampleType::kUint16) Convert<uint16_t>(from, right - left, to);
      if (info_.type == SampleType::kFloat32) Convert<float>(from, right - left, to);
    }
    return OkStatus();
  }

 private:
  size_t StoredPixelBytes() const { return spec_.nchannels * type_.size(); }
  int Photometric() const { return spec_.get_int_attribute("tiff:PhotometricInterpretation", -1); }

  // For these the reader has libtiff make premultiplied RGBA.
  bool ComesAsRgba() const {
    const int compression = spec_.get_int_attribute("tiff:Compression");
    const bool jpeg = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
    return (jpeg && spec_.nchannels != 3) || Photometric() == PHOTOMETRIC_YCBCR;
  }

  Status AddReader() {
    std::unique_ptr<OIIO::ImageInput> input = OIIO::ImageInput::create(format_);
    if (!input) return InternalError(OIIO::geterror());
    std::string name = path_;
    // From 2.5 on, a file that the reader opens by name gets libtiff handlers of its own, which
    // hide every complaint from ours. One that it reads through a proxy does not.
    if (format_ == "tiff") {
      auto& file = tiff_files_.emplace_back(path_, OIIO::Filesystem::IOProxy::Read);
      if (!file.opened()) return UnavailableError("cannot open it: " + file.error());
      input->set_ioproxy(&file);
      name = "libtiff";  // It now only heads complaints, to which our caller adds the path.
    }
    OIIO::ImageSpec config;
    config["oiio:UnassociatedAlpha"] = 1;
    // Its own conversion of inks overruns the buffer of a tile.
    if (Photometric() == PHOTOMETRIC_SEPARATED) config["oiio:RawColor"] = 1;
    OIIO::ImageSpec spec;
    tiff_complaint.clear();
    tiff_tag_is_cut_off = false;
    if (!input->open(name, spec, config) || (part_ > 0 && !input->seek_subimage(part_, 0)))
      return Damaged(*input);
    if (tiff_tag_is_cut_off) return Damaged("a tag lies beyond the end of the file");
    // libjpeg tells only of its first complaint, so after a harmless one we look for the end.
    if (const std::string complaint = input->geterror(); !complaint.empty()) {
      const bool harmless =
          absl::StrContains(complaint, "extraneous bytes") ||
          !(absl::StrContains(complaint, "Corrupt") || absl::StrContains(complaint, "Premature"));
      if (format_ != "jpeg" || !harmless || BytesAt(path_, -2, std::ios::end, 2) != "\xff\xd9")
        return Damaged(complaint);
    }
    input->threads(1);
    readers_.push_back(std::move(input));
    return OkStatus();
  }

  Status CheckKind() {
    if (spec_.deep) return Unsupported("deep images");
    if (spec_.depth > 1 || spec_.tile_depth > 1) return Unsupported("volume textures");
    if (absl::StartsWith(std::string(spec_.get_string_attribute("textureformat")), "CubeFace"))
      return Unsupported("cube maps");
    if (format_ == "tiff") return CheckTiffKind();
    if (format_ == "targa") {
      // The reader would drop the palette's alpha, and add the offset where it should subtract it.
      const std::string header = BytesAt(path_, 0, std::ios::beg, 18);
      if ((header[2] & 7) == 1 && (header[7] == 32 || header[3] != 0 || header[4] != 0))
        return Unsupported("TGA palettes with alpha or an offset");
      if ((header[2] & 7) == 2 && header[16] == 16 && (header[17] & 1) != 0)
        info_.notes.emplace_back("the attribute bit of a 16-bit TGA is not read as alpha");
    }
    return OkStatus();
  }

  // Each of these the reader would get wrong without a word.
  Status CheckTiffKind() const {
    const int bits = spec_.get_int_attribute("oiio:BitsPerSample");
    if (Photometric() > PHOTOMETRIC_YCBCR)
      return Unsupported("TIFF files in Lab, LogLuv or raw sensor colour");
    if (bits == 24) return Unsupported("TIFF files with 24-bit samples");
    if (Photometric() == PHOTOMETRIC_PALETTE && spec_.alpha_channel >= 0)
      return Unsupported("TIFF files with both a palette and alpha");
    if (!comes_as_rgba_) return OkStatus();
    if (spec_.nchannels == 2 || spec_.nchannels > 4)
      return Unsupported("JPEG-compressed TIFF files with alpha beside grey or CMYK");
    if (spec_.get_int_attribute("Orientation", 1) != 1)
      return Unsupported("rotated TIFF files of JPEG or YCbCr data");
    return OkStatus();
  }

  // An EXR picture is its display window. Other formats' offsets only place it on a page.
  Status ChooseWindow() {
    const bool display = format_ == "openexr" && spec_.roi() != spec_.roi_full();
    info_.width = display ? spec_.full_width : spec_.width;
    info_.height = display ? spec_.full_height : spec_.height;
    RETURN_IF_ERROR(CheckImageSize(spec_.width, spec_.height));
    RETURN_IF_ERROR(CheckImageSize(info_.width, info_.height));
    if (display) {
      window_x_ = spec_.full_x - spec_.x;
      window_y_ = spec_.full_y - spec_.y;
      info_.notes.push_back(
          absl::StrFormat("its %d x %d data window is cut or padded to the display window",
                          spec_.width, spec_.height));
    }
    return OkStatus();
  }

  Status ChooseChannels() {
    inks_ = Photometric() == PHOTOMETRIC_SEPARATED;
    if (inks_ && spec_.nchannels != 4 && spec_.nchannels != 5)
      return Unsupported("inks other than CMYK");
    if (inks_ && comes_as_rgba_) {
      picks_ = {0, 1, 2};
    } else if (picks_.empty()) {
      const bool grey = spec_.nchannels < 3;
      picks_ = grey ? std::vector{0} : std::vector{0, 1, 2};
      const int colors = inks_ ? 4 : picks_.size();
      // The GIF reader names a channel beyond its last.
      if (spec_.nchannels > colors)
        picks_.push_back(std::clamp(spec_.alpha_channel, colors, spec_.nchannels - 1));
    }
    info_.channels = picks_.size();
    std::vector<std::string> unused;
    as_stored_ = !inks_ && spec_.nchannels == std::ssize(picks_);
    for (int c = 0; c < spec_.nchannels && !inks_; ++c) {
      as_stored_ = as_stored_ && picks_[c] == c;
      if (std::ranges::count(picks_, c) == 0) unused.emplace_back(spec_.channel_name(c));
    }
    // It fills a band with these.
    if (raster_ &&
        std::cmp_not_equal(spec_.nchannels,
                           Photometric() == PHOTOMETRIC_PALETTE ? 3 : raster_->samples()))
      return Unsupported("TIFF files with these samples");
    if (!unused.empty()) info_.notes.push_back("channels left out: " + absl::StrJoin(unused, ", "));
    return OkStatus();
  }

  void ChooseSampleType() {
    info_.signed_integers = raster_ && raster_->is_signed_integer();
    if (info_.signed_integers || spec_.format.is_floating_point() || spec_.format.is_signed() ||
        format_ == "openexr") {
      info_.type = SampleType::kFloat32;
      type_ = OIIO::TypeFloat;
    } else if (spec_.format.size() > 1) {
      info_.type = SampleType::kUint16;
      type_ = OIIO::TypeUInt16;
    }
    // The reader inverts bytes only, and then their alpha too.
    if (Photometric() == PHOTOMETRIC_MINISWHITE && !comes_as_rgba_) {
      const bool inverts = spec_.format == OIIO::TypeUInt8 && !raster_;
      if (!inverts) inverted_channel_ = 0;
      if (inverts && info_.has_alpha()) inverted_channel_ = 1;
      as_stored_ = as_stored_ && inverted_channel_ < 0;
    }
  }

  void ReadLabels() {
    const int orientation = spec_.get_int_attribute("Orientation", 1);
    if (orientation >= 1 && orientation <= 8) info_.orientation = orientation;

    const bool straight = spec_.get_int_attribute("tiff:UnassociatedAlpha") != 0 && !comes_as_rgba_;
    if (format_ == "openexr" || spec_.get_int_attribute("targa:alpha_type") == 4 ||
        (format_ == "tiff" && spec_.alpha_channel >= 0 && !straight)) {
      info_.alpha = AlphaLabel::kPremultiplied;
    } else if (format_ == "targa" || format_ == "bmp" || (format_ == "tiff" && !straight)) {
      info_.alpha = AlphaLabel::kMaybePadding;
    }

    // "sRGB" is also the reader's word for a file that says nothing, so it proves nothing.
    const std::string space = spec_.get_string_attribute("oiio:ColorSpace");
    const float gamma = spec_.get_float_attribute("oiio:Gamma", 2.2F);
    if (const OIIO::ParamValue* stated = spec_.find_attribute("ICCProfile")) {
      const std::string profile(static_cast<const char*>(stated->data()), stated->datasize());
      if (inks_ && !comes_as_rgba_)
        ink_transform_ = ColorTransform::ForInks(profile, info_.type, info_.has_alpha());
      if (!ink_transform_) TakeProfile(profile, info_);
    } else if (NamesLinearColor(space)) {
      info_.color_space = ColorSpace::kLinear;
    } else if (std::abs(gamma - 2.2F) > 0.1F) {
      info_.foreign_color_space = absl::StrFormat("a gamma of %.2f", gamma);
    }
    if (Primaries xy{}; spec_.getattribute("chromaticities", {OIIO::TypeDesc::FLOAT, 8}, xy.data()))
      TakePrimaries(xy, info_);
  }

  // Decodes the rows around `y` that the file stores together.
  Status LoadBand(int y) {
    const bool planar_strips = spec_.get_string_attribute("planarconfig") == "separate";
    int rows = spec_.tile_height > 0 ? spec_.tile_height : kStripRows;
    if (planar_strips && spec_.tile_height == 0)
      rows = spec_.get_int_attribute("tiff:RowsPerStrip", spec_.height);
    band_begin_ = y / rows * rows;
    band_end_ = band_begin_ + std::min(rows, spec_.height - band_begin_);
    const size_t row_bytes = spec_.width * StoredPixelBytes();
    if (!band_) band_.reset(new std::byte[std::min(rows, spec_.height) * row_bytes]);
    for (int row = band_begin_; raster_ && row < band_end_; ++row)
      RETURN_IF_ERROR(
          raster_->ReadScaled(row, info_.type, &band_[(row - band_begin_) * row_bytes]));
    if (raster_) return OkStatus();
    if (spec_.tile_height > 0) return LoadTiles();

    OIIO::ImageInput& input = *readers_[0];
    if (format_ != "tiff" || planar_strips) {
      return Checked(input, [&] {
        return input.read_scanlines(part_, 0, spec_.y + band_begin_, spec_.y + band_end_, 0, 0,
                                    spec_.nchannels, type_, band_.get());
      });
    }
    // Asked for several rows, the TIFF reader inflates strips itself and ignores failures.
    for (int row = band_begin_; row < band_end_; ++row) {
      RETURN_IF_ERROR(Checked(input, [&] {
        return input.read_scanline(spec_.y + row, 0, type_,
                                   &band_[(row - band_begin_) * row_bytes]);
      }));
    }
    return OkStatus();
  }

  Status LoadTiles() {
    const size_t columns = (spec_.width + spec_.tile_width - 1) / spec_.tile_width;
    while (readers_.size() < std::min<size_t>({kMaxTileReaders, (columns + 7) / 8,
                                               std::thread::hardware_concurrency()}))
      RETURN_IF_ERROR(AddReader());
    const size_t bytes = StoredPixelBytes();
    return ParallelTry(readers_.size(), [&](size_t reader) {
      OIIO::ImageInput& input = *readers_[reader];
      const std::unique_ptr<std::byte[]> tile(new std::byte[spec_.tile_pixels() * bytes]);
      for (size_t column = reader; column < columns; column += readers_.size()) {
        const size_t x = column * spec_.tile_width;
        RETURN_IF_ERROR(Checked(input, [&] {
          return input.read_tile(spec_.x + x, spec_.y + band_begin_, 0, type_, tile.get());
        }));
        for (int64_t row = 0; row < band_end_ - band_begin_; ++row) {
          std::memcpy(&band_[(row * spec_.width + x) * bytes],
                      &tile[row * spec_.tile_width * bytes],
                      std::min<size_t>(spec_.tile_width, spec_.width - x) * bytes);
        }
      }
      return OkStatus();
    });
  }

  template <typename Sample>
  void Convert(const std::byte* from, size_t count, std::byte* to) const {
    if (as_stored_) {
      std::memcpy(to, from, count * info_.pixel_bytes());
      return;
    }
    if (ink_transform_) return ink_transform_->Apply(from, count, to);
    const bool mixes_inks = inks_ && !comes_as_rgba_;
    constexpr bool kInteger = std::is_integral_v<Sample>;
    constexpr float kOne = kInteger ? std::numeric_limits<Sample>::max() : 1;
    const auto* in = reinterpret_cast<const Sample*>(from);
    auto* out = reinterpret_cast<Sample*>(to);
    for (; count > 0; --count, in += spec_.nchannels) {
      for (int c = 0; c < std::ssize(picks_); ++c) {
        float value = picks_[c] < 0 ? 0 : in[picks_[c]];
        if (c == inverted_channel_) value = kOne - value;
        if (mixes_inks && c < 3)
          value = (kOne - value) * (kOne - in[3]) / kOne + (kInteger ? 0.5F : 0);
        *out++ = static_cast<Sample>(value);
      }
    }
  }

  const std::string path_;
  const std::string format_;
  std::deque<OIIO::Filesystem::IOFile> tiff_files_;  // They must outlive the readers.
  std::vector<std::unique_ptr<OIIO::ImageInput>> readers_;
  std::unique_ptr<TiffRaster> raster_;  // If it reads the pixels, in their place.
  std::optional<ColorTransform> ink_transform_;
  int part_ = 0;
  OIIO::ImageSpec spec_;
  OIIO::TypeDesc type_ = OIIO::TypeUInt8;
  int window_x_ = 0;  // Where our first pixel lies among the stored ones.
  int window_y_ = 0;
  std::vector<int> picks_;  // The stored channel behind each of ours; -1 reads as 0.
  bool comes_as_rgba_ = false;
  bool inks_ = false;
  int inverted_channel_ = -1;
  bool as_stored_ = false;
  std::unique_ptr<std::byte[]> band_;
  int band_begin_ = 0;
  int band_end_ = 0;
};

}  // namespace

Result<std::unique_ptr<ImageSource>> OpenWithOiio(const std::string& path,
                                                  const std::string& format) {
  static std::once_flag once;
  std::call_once(once, SetUpLibraries);
  auto source = std::make_unique<OiioSource>(path, format);
  RETURN_IF_ERROR(source->Open());
  if (format == "tiff") return WithValidity(std::move(source), path);
  return source;
}

}  // namespace tessera::bake
