#ifndef TESSERA_TOOLS_LOAD_RUN_VERIFIER_H_
#define TESSERA_TOOLS_LOAD_RUN_VERIFIER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tools/gpu/probe.h"
#include "tools/load/run/request_log.h"

namespace tessera::load {

// Draws a client's frames, one sample for each page, and judges them. A sample is wrong if it shows
// neither its page, nor an ancestor, nor the fallback; or if it does not show its page although the
// deltas say that this was mapped throughout the frame.
class Verifier {
 public:
  static constexpr size_t kMaxPages = 1 << 17;

  struct Drawn {
    size_t sharp = 0;        // Pages that showed themselves ...
    size_t up_to_date = 0;   // ... and in their scene's final edition, if it has one.
    Clock::duration time{};  // From recording until the results were back.
  };

  Verifier(const Workload& workload, const Board& board, uint32_t index, Client& client,
           const RequestLog& log, std::unique_ptr<AnyProbe> probe)
      : workload_(workload),
        record_(board.clients()[index]),
        index_(index),
        scene_(workload.roles()[index].scene),
        client_(client),
        log_(log),
        probe_(std::move(probe)) {}

  // The two halves of a frame, with the same `pages`. `choice` picks the texels that are sampled,
  // and `before_submit` runs when the frame has been recorded.
  Status Submit(std::span<const PageKey> pages, std::span<const Texture> textures,
                Feedback feedback, uint64_t choice, const std::function<void()>& before_submit);
  Result<Drawn> Check(std::span<const PageKey> pages);

 private:
  struct Verdict {
    uint32_t mip;
    bool up_to_date;
  };

  std::optional<Verdict> Judge(PageKey page, const Probe::Sample& sample,
                               const Probe::Color& color) const;
  void Blame(PageKey page, const Probe::Color& color, const char* fault) const;

  const Workload& workload_;
  ClientRecord& record_;
  const uint32_t index_;
  const uint32_t scene_;
  Client& client_;
  const RequestLog& log_;
  std::unique_ptr<AnyProbe> probe_;

  // Of the frame that was submitted last.
  std::vector<Probe::Sample> samples_;
  std::vector<uint64_t> mappings_;
  Clock::time_point began_;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_VERIFIER_H_
