#include "client/runtime/producers.h"

#include <array>

#include "client/runtime/wire/fields.h"
#include "common/base/hash.h"
#include "common/base/status.h"

namespace tessera {

void Producers::Add(Texture texture, const TextureLayout& layout, PageProducer producer) {
  producers_[texture.index] =
      std::make_shared<Producer>(Producer{texture, layout, std::move(producer)});
}

void Producers::SetConnection(Connection* connection) {
  connection_ = connection;
  staging_.reset();
  awaiting_staging_.clear();
}

void Producers::OnOrder(ProduceOrder order) {
  if (staging_) return connection_->FailOn(Start(std::move(order)));
  if (awaiting_staging_.empty())
    connection_->Ask(field::side_message::kRequestStaging, 1,
                     [this](SidePacket grant) { return OnStaging(std::move(grant)); });
  awaiting_staging_.push_back(std::move(order));
}

Status Producers::OnStaging(SidePacket grant) {
  ASSIGN_OR_RETURN(SharedMemory memory,
                   SharedMemory::Map(std::move(grant.memory.fd), grant.memory.bytes));
  staging_ = std::make_shared<SharedMemory>(std::move(memory));
  for (ProduceOrder& order : std::exchange(awaiting_staging_, {}))
    RETURN_IF_ERROR(Start(std::move(order)));
  return OkStatus();
}

Status Producers::Start(ProduceOrder order) {
  const std::optional<Texture> texture =
      order.pages.empty() ? std::nullopt : core_.ProducedAs(order.pages[0].texture());
  Job job{std::move(order), texture ? producers_.at(texture->index) : nullptr, staging_};
  return tasks_.Post([this, job = std::move(job)] {
    mailbox_->Post([this, answer = Produce(job), staging = job.staging] {
      if (staging == staging_) connection_->commands().Produced(answer);
    });
  });
}

// Every page of a texture that has been closed fails.
ProducedPages Producers::Produce(const Job& job) const {
  ProducedPages answer{job.order.order, std::vector<ContentHash>(job.order.offsets.size())};
  for (uint32_t index = 0; index < job.order.pages.size(); ++index) {
    const std::shared_ptr<const Producer> producer = job.producer.lock();
    if (!producer || stopping_ || !Fill(*producer, job, index, answer))
      answer.failed.push_back(index);
  }
  return answer;
}

bool Producers::Fill(const Producer& producer, const Job& job, size_t index,
                     ProducedPages& answer) {
  const TextureLayout& layout = producer.layout;
  const WirePage page = job.order.pages[index];
  const size_t first = index * layout.layer_count();
  std::array<std::span<std::byte>, kMaxLayers> layers;
  for (uint32_t layer = 0; layer < layout.layer_count(); ++layer)
    layers[layer] = job.staging->bytes().subspan(job.order.offsets[first + layer],
                                                 layout.ShapeOf(page.mip(), layer).bytes());
  const TextureLayout::Level& level = layout.level(page.mip());
  const auto corner = [&](uint32_t at) {
    return static_cast<int32_t>(at * layout.desc().page_size - layout.desc().border);
  };
  try {
    if (!producer.fill({{producer.texture, page.mip(), page.x(), page.y()},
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
  for (uint32_t layer = 0; layer < layout.layer_count(); ++layer)
    answer.hashes[first + layer] = HashBytes(layers[layer]);
  return true;
}

}  // namespace tessera
