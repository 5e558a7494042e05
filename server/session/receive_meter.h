// gRPC 1.51 takes in a whole message, of up to 4 GiB, before it compares it with the size limit,
// and has no hook that sees less. So the daemon meters what gRPC reads from each connection, by
// standing in for recvmsg(), and closes one that brings far more than a message's worth without a
// message.
#ifndef TESSERA_SERVER_SESSION_RECEIVE_METER_H_
#define TESSERA_SERVER_SESSION_RECEIVE_METER_H_

namespace tessera {

// Due for each new connection, and after each message from it.
void ResetReceiveMeter(int fd);

}  // namespace tessera

#endif  // TESSERA_SERVER_SESSION_RECEIVE_METER_H_
