# Profiles an unchanged image: an init container copies stackbeat to a volume, and the service
# preloads it. That image needs the C library of the chosen flavour, libcurl, and libdw for lines.
# To debug: kubectl exec deploy/shop -- env -u LD_PRELOAD /stackbeat/bin/stackbeat status 1
# The tests decode this file strictly with Kubernetes' own types. No cluster has run it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
        app.kubernetes.io/version: "1.4.2"
    spec:
      volumes:
        - name: stackbeat
          emptyDir: {}
        # Outlives a container, so the next one pushes what a crash or an out-of-memory kill has left.
        - name: stackbeat-state
          emptyDir: {}
      initContainers:
        - name: stackbeat
          image: registry.example.com/stackbeat:1 # The "library" target of preload.Dockerfile.
          volumeMounts:
            - {name: stackbeat, mountPath: /stackbeat}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: shop
          image: registry.example.com/shop:1.4.2 # Yours.
          volumeMounts:
            - {name: stackbeat, mountPath: /stackbeat, readOnly: true}
            - {name: stackbeat-state, mountPath: /var/cache/stackbeat}
          env:
            - name: LD_PRELOAD
              value: /stackbeat/lib/libstackbeat.so.1
            # Your service's program. Probes and shells inherit the preload too, and stay dormant.
            - name: STACKBEAT_PROGRAMS
              value: shop
            - name: STACKBEAT_ENDPOINT
              value: http://pyroscope.observability:4040
            # For "stackbeat top" and "record", in the pod or from its node. To be scraped as well, make
            # it ":6060", and set STACKBEAT_LISTEN_TOKEN_FILE; see deploy/scraping.
            - name: STACKBEAT_LISTEN
              value: local
            - name: STACKBEAT_JOURNAL
              value: /var/cache/stackbeat/journal
            - name: STACKBEAT_SPOOL
              value: /var/cache/stackbeat/spool
            - name: STACKBEAT_SERVICE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/name']"}}
            - name: POD_VERSION
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/version']"}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # Must come after the variables that it uses.
            - name: STACKBEAT_LABELS
              value: version=$(POD_VERSION),pod=$(POD_NAME),namespace=$(POD_NAMESPACE),node=$(NODE_NAME)
