#ifndef TESSERA_TESTS_FUZZ_SESSION_COMMANDS_H_
#define TESSERA_TESTS_FUZZ_SESSION_COMMANDS_H_

#include "tests/fuzz/session/choices.h"
#include "tests/fuzz/session/model_client.h"

namespace tessera::fuzz {

// Sends one message: a few commands that mostly make sense for the client, since one that does not
// ends the session, or else any bytes that parse as a message.
void SendChosenMessage(Choices& choices, ModelClient& client);

}  // namespace tessera::fuzz

#endif  // TESSERA_TESTS_FUZZ_SESSION_COMMANDS_H_
