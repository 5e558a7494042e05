#ifndef TESSERA_TOOLS_LOAD_RUN_EXACT_RENDERER_H_
#define TESSERA_TOOLS_LOAD_RUN_EXACT_RENDERER_H_

#include <cstdint>
#include <functional>
#include <span>

#include "tools/load/run/verifier.h"

namespace tessera::load {

// Renders a client's exact frames by the manual's loop, and checks each that is called exact.
//
// A frame grows as one with dependent reads does. Its pages are dealt into --depth parts, and a
// render samples a part only if all parts before it are mapped.
class ExactRenderer {
 public:
  ExactRenderer(const Workload& workload, const Board& board, uint32_t index, Client& client,
                const RequestLog& log, Verifier& verifier)
      : options_(workload.options()),
        board_(board),
        record_(board.clients()[index]),
        index_(index),
        client_(client),
        log_(log),
        verifier_(verifier) {}

  // Returns the last render, with the time of all. `before_repeat` runs when a further render has
  // been recorded, and so while the frame holds pages. A frame that is not finished within
  // --timeout fails with kDeadlineExceeded; other errors are the library's.
  Result<Verifier::Drawn> Render(std::span<const PageKey> view, std::span<const Texture> textures,
                                 const std::function<void()>& before_repeat);

 private:
  // How many of `pages` the next render gets to, if it gets to at least `least`.
  size_t Reach(std::span<const PageKey> pages, size_t least) const;

  const RunOptions& options_;
  const Board& board_;
  ClientRecord& record_;
  const uint32_t index_;
  Client& client_;
  const RequestLog& log_;
  Verifier& verifier_;
  uint64_t frames_ = 0;
};

}  // namespace tessera::load

#endif  // TESSERA_TOOLS_LOAD_RUN_EXACT_RENDERER_H_
