# A gateway, two workers and Redis. It needs the Secrets "gateway", "worker" and "redis"; see docs/deploy.md.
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
    redis: redis://:${REDIS_PASSWORD}@redis:6379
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
# The workspaces, which the gateway and every worker must share.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: threadhand, namespace: threadhand }
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: gateway, namespace: threadhand }
spec:
  # The Service would send requests to a standby too, which refuses them. An update brings a standby for the hand-over.
  replicas: 1
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: gateway }
  template:
    metadata:
      labels: { app: gateway }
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
          args: [gateway]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: redis, key: password }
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
            limits: { memory: 1Gi }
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
              - secret: { name: gateway }
        - name: data
          persistentVolumeClaim: { claimName: threadhand }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: threadhand, namespace: threadhand }
spec:
  selector: { app: gateway }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: worker, namespace: threadhand }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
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
          args: [worker]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: redis, key: password }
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
              - secret: { name: worker }
        - name: data
          persistentVolumeClaim: { claimName: threadhand }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: worker, namespace: threadhand }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: worker }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: redis, namespace: threadhand }
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: redis:7.2
          args:
            [
              redis-server,
              --appendonly,
              "yes",
              --appendfsync,
              always,
              --maxmemory-policy,
              noeviction,
              --requirepass,
              $(REDISCLI_AUTH),
            ]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: redis, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
          livenessProbe:
            tcpSocket: { port: redis }
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 2
          resources:
            requests: { cpu: 100m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata: { name: redis, namespace: threadhand }
spec:
  selector: { app: redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
# Whoever can write to Redis can approve anything.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: redis, namespace: threadhand }
spec:
  podSelector:
    matchLabels: { app: redis }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app, operator: In, values: [gateway, worker] }
      ports:
        - { port: 6379 }
