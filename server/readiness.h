#ifndef TESSERA_SERVER_READINESS_H_
#define TESSERA_SERVER_READINESS_H_

namespace tessera {

// For systemd's Type=notify. Does nothing without $NOTIFY_SOCKET.
void TellServiceManagerReady();

}  // namespace tessera

#endif  // TESSERA_SERVER_READINESS_H_
