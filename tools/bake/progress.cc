#include "tools/bake/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_format.h"

namespace tessera::bake {
namespace {

constexpr std::chrono::milliseconds kRedrawPeriod(100);
constexpr int kBarWidth = 24;

}  // namespace

Progress::Progress(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::Begin(std::string activity, uint64_t work) {
  activity_ = std::move(activity);
  total_ = work;
  done_ = 0;
  began_ = Clock::now();
}

void Progress::Advance(uint64_t work) {
  done_ += work;
  const Clock::time_point now = Clock::now();
  if (!enabled_ || done_ == 0 || now - last_drawn_ < kRedrawPeriod) return;
  last_drawn_ = now;
  drawn_ = true;
  const double share = std::min(1.0, static_cast<double>(done_) / total_);
  const double spent = std::chrono::duration<double>(now - began_).count();
  const int left = std::ceil(spent * (1 - share) / share);
  absl::FPrintF(stderr, "\r%s [%-*s] %3.0f%%  %d:%02d left\x1b[K", activity_, kBarWidth,
                std::string(share * kBarWidth, '#'), 100 * share, left / 60, left % 60);
}

}  // namespace tessera::bake
