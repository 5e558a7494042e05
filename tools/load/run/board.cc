#include "tools/load/run/board.h"

#include "common/base/status.h"

namespace tessera::load {

size_t Board::Bytes(size_t clients, uint64_t pages) {
  const size_t bytes = sizeof(Header) + clients * sizeof(ClientRecord) + (pages / 64 + 1) * 8;
  return (bytes / SharedMemory::kAlignment + 1) * SharedMemory::kAlignment;
}

Result<Board> Board::Create(size_t clients, uint64_t pages) {
  ASSIGN_OR_RETURN(SharedMemory memory,
                   SharedMemory::Create("tessera-load", Bytes(clients, pages)));
  return Board(std::move(memory), clients);
}

Result<Board> Board::Map(UniqueFd fd, size_t clients, uint64_t pages) {
  ASSIGN_OR_RETURN(SharedMemory memory, SharedMemory::Map(std::move(fd), Bytes(clients, pages)));
  return Board(std::move(memory), clients);
}

Board::Board(SharedMemory memory, size_t clients)
    : memory_(std::move(memory)),
      header_(reinterpret_cast<Header*>(memory_.bytes().data())),
      clients_(reinterpret_cast<ClientRecord*>(header_ + 1), clients),
      delivered_(reinterpret_cast<std::atomic<uint64_t>*>(clients_.data() + clients)) {}

void Board::Start(Clock::time_point start, uint64_t own_budget, Phase phase) const {
  header_->own_budget = own_budget;
  header_->start = start;
  Enter(phase);
}

uint64_t Board::Sum(std::atomic<uint64_t> ClientRecord::* counter) const {
  uint64_t sum = 0;
  for (const ClientRecord& record : clients_) sum += record.*counter;
  return sum;
}

}  // namespace tessera::load
