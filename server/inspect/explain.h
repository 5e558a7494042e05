#ifndef TESSERA_SERVER_INSPECT_EXPLAIN_H_
#define TESSERA_SERVER_INSPECT_EXPLAIN_H_

#include "server/inspect/inspector.h"
#include "tessera/v1/inspector.pb.h"

namespace tessera {

// Answers "why is this blurry?" from the pages that show a place.
Result<v1::Explanation> Explain(const Inspected& daemon, const v1::Place& place);

}  // namespace tessera

#endif  // TESSERA_SERVER_INSPECT_EXPLAIN_H_
