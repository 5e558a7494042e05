# A renderer on any node of the DaemonSet. The library finds the daemon of whichever GPU the pod is
# given. Put your own image and command in place of tessera-view.
apiVersion: v1
kind: Pod
metadata:
  name: tessera-renderer
spec:
  restartPolicy: Never
  runtimeClassName: nvidia
  nodeSelector:
    nvidia.com/gpu.present: "true"
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    # The daemon's user.
    runAsUser: 10001
    runAsGroup: 10001
    runAsNonRoot: true
    fsGroup: 10001
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: renderer
      image: tessera:0.1.0
      command: [tessera-view, /textures/earth.tsr, --headless, --exact, --frames, "1",
                --screenshot, /frames/earth.png]
      env:
        - name: TESSERA_DIR
          value: /run/tessera
      resources:
        limits:
          nvidia.com/gpu: "1"
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      volumeMounts:
        - name: sockets
          mountPath: /run/tessera
          readOnly: true
        - name: textures
          mountPath: /textures
          readOnly: true
        - name: frames
          mountPath: /frames
  volumes:
    - name: sockets
      hostPath:
        path: /run/tessera
        type: Directory
    - name: textures
      persistentVolumeClaim:
        claimName: textures
        readOnly: true
    - name: frames
      persistentVolumeClaim:
        claimName: frames
