# One process on the embedded store. It needs the Secret "threadhand"; see docs/deploy.md.
apiVersion: v1
kind: Namespace
metadata:
  name: threadhand
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ConfigMap
metadata: { name: threadhand, namespace: threadhand }
data:
  threadhand.yaml: |
    dataDir: /var/lib/threadhand/data
    http: { host: 0.0.0.0, port: 3000 }
    # Keep it below terminationGracePeriodSeconds.
    shutdownGrace: 2m
    slack:
      botToken: ${SLACK_BOT_TOKEN}
      appToken: ${SLACK_APP_TOKEN}
    models:
      main: { provider: anthropic, apiKey: "${ANTHROPIC_API_KEY}" }
    # Without approvers, the workspace's admins decide.
    # defaults:
    #   approvers: ["slack:U0123"]
---
# The store is SQLite, so this must be a block device or a local disk, and not NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: threadhand, namespace: threadhand }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: threadhand, namespace: threadhand }
spec:
  # The embedded store takes one process at a time.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: threadhand }
  template:
    metadata:
      labels: { app: threadhand }
    spec:
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: threadhand
          image: registry.example.com/threadhand:0.1.0
          args: [start]
          ports:
            - { name: http, containerPort: 3000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 2
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath, or a changed ConfigMap would never arrive.
            - { name: config, mountPath: /etc/threadhand, readOnly: true }
            - { name: data, mountPath: /var/lib/threadhand }
            - { name: home, mountPath: /home/node }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          projected:
            sources:
              - configMap: { name: threadhand }
              - secret: { name: threadhand }
        - name: data
          persistentVolumeClaim: { claimName: threadhand }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: threadhand, namespace: threadhand }
spec:
  selector: { app: threadhand }
  ports:
    - { name: http, port: 80, targetPort: http }
