#include "client/producer_pool.h"

#include <array>

#include "common/base/hash.h"

namespace tessera {

ProducerPool::~ProducerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_to_do_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ProducerPool::Add(Job job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  if (threads_.size() < max_threads_) threads_.emplace_back(&ProducerPool::Work, this);
  work_to_do_.notify_one();
}

void ProducerPool::Work() {
  while (true) {
    std::unique_lock lock(mutex_);
    work_to_do_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    v1::Produced answer;
    answer.set_order(job.order.order());
    answer.mutable_hashes()->Resize(job.order.offsets_size() * 2, 0);
    for (int index = 0; index < job.order.pages_size(); ++index) {
      if (!Produce(job, index, answer)) answer.add_failed(index);
    }
    job.done(std::move(answer));
  }
}

bool ProducerPool::Produce(const Job& job, int index, v1::Produced& answer) const {
  const std::shared_ptr<const PageProducer> producer = job.producer.lock();
  if (!producer || stopping_) return false;
  const TextureLayout& layout = *job.layout;
  const PageKey page(job.order.pages(index));
  const int first = index * static_cast<int>(layout.layer_count());
  std::array<std::span<std::byte>, kMaxLayers> layers;
  for (uint32_t layer = 0; layer < layout.layer_count(); ++layer) {
    layers[layer] = job.staging->bytes().subspan(job.order.offsets(first + layer),
                                                 layout.ShapeOf(page.mip(), layer).bytes());
  }
  const TextureLayout::Level& level = layout.level(page.mip());
  const auto corner = [&](uint32_t at) {
    return static_cast<int32_t>(at * layout.desc().page_size - layout.desc().border);
  };
  try {
    if (!(*producer)({{job.texture, page.mip(), page.x(), page.y()},
                      level.width,
                      level.height,
                      corner(page.x()),
                      corner(page.y()),
                      level.edge,
                      std::span(layers).first(layout.layer_count())}))
      return false;
  } catch (...) {
    return false;
  }
  for (uint32_t layer = 0; layer < layout.layer_count(); ++layer) {
    const ContentHash hash = HashBytes(layers[layer]);
    answer.set_hashes(2 * (first + layer), hash.low);
    answer.set_hashes(2 * (first + layer) + 1, hash.high);
  }
  return true;
}

}  // namespace tessera
