apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: pipelines.headrace.dev
spec:
  group: headrace.dev
  names:
    categories:
    - headrace
    kind: Pipeline
    listKind: PipelineList
    plural: pipelines
    singular: pipeline
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Tasks
      type: string
    - jsonPath: .status.rowsOut
      name: Rows
      type: integer
    - jsonPath: .status.rejected
      name: Rejects
      type: integer
    - jsonPath: .status.timeLeft
      name: Left
      type: string
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Succeeded")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Pipeline reads a source, applies steps to its rows and writes
          them to a sink.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: What to compute, and with what.
            properties:
              deadline:
                description: |-
                  The longest a run may take on a cluster, such as 6h. Time spent suspended
                  does not count.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a positive time with a unit, such as 500ms, 30s
                    or 2h
                  rule: duration(self) > duration('0s')
              incremental:
                description: |-
                  Compute only new and changed inputs. Without it an unfinished run still
                  resumes, but a run after a finished one computes everything again.
                type: boolean
              locations:
                description: |-
                  Further prefixes that locations read from data may point to. The source's
                  bucket or folder, public HTTP(S) hosts and the locations written in the
                  manifest are always allowed.
                items:
                  minLength: 1
                  type: string
                maxItems: 256
                type: array
              maxRejects:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  How many bad rows are set aside before the run fails: a count for the
                  whole run, or a percentage such as "1%" of the rows that enter a step,
                  judged when its phase ends. By default the first bad row fails the run.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a count from 0 to 2147483647, or a percentage such
                    as "1%"
                  rule: 'type(self) == int ? self >= 0 && self <= 2147483647 : self.matches(''^(100|[0-9]{1,2}([.][0-9]{1,9})?)%$'')'
              queue:
                description: The Kueue LocalQueue that admits the run's Jobs.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              runner:
                description: The pods that do the work on a cluster.
                properties:
                  affinity:
                    description: Scheduling constraints, as in a pod.
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Jobs and their pods.
                    type: object
                  count:
                    description: |-
                      How many runner pods share a phase. The default is 1; a phase never gets
                      more runners than it has tasks, where their number is known.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                  env:
                    description: Environment variables, such as AWS_ENDPOINT_URL.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  default: false
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  envFrom:
                    description: Secrets and ConfigMaps whose keys become environment
                      variables.
                    items:
                      properties:
                        configMapRef:
                          properties:
                            name:
                              default: ""
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        prefix:
                          type: string
                        secretRef:
                          properties:
                            name:
                              default: ""
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                  image:
                    description: |-
                      The container image. Headrace is copied in when the pod starts, so any
                      Linux image will do; Python functions need python3 with pyarrow and NumPy
                      in it. The default is the operator's runner image.
                    type: string
                  imagePullSecrets:
                    description: Secrets for pulling the image.
                    items:
                      properties:
                        name:
                          default: ""
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the Jobs and their pods.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a node must have.
                    type: object
                  priorityClassName:
                    description: The pods' priority class.
                    type: string
                  resources:
                    description: |-
                      CPU, memory and other resources of each pod. Threads and the memory budget
                      are sized from the limits. GPUs are requested through a Function's gpu.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  serviceAccountName:
                    description: The service account, for workload identity. Its API
                      token is not mounted.
                    type: string
                  tolerations:
                    description: Node taints that the pods tolerate.
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                  volumeMounts:
                    description: Where the volumes appear in the runner's container.
                    items:
                      properties:
                        bindMountOptions:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: set
                        mountPath:
                          type: string
                        mountPropagation:
                          type: string
                        name:
                          type: string
                        readOnly:
                          type: boolean
                        recursiveReadOnly:
                          type: string
                        subPath:
                          type: string
                        subPathExpr:
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                  volumes:
                    description: Volumes, as in a pod.
                    items:
                      properties:
                        awsElasticBlockStore:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          properties:
                            cachingMode:
                              type: string
                            diskName:
                              type: string
                            diskURI:
                              type: string
                            fsType:
                              default: ext4
                              type: string
                            kind:
                              type: string
                            readOnly:
                              default: false
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          properties:
                            readOnly:
                              type: boolean
                            secretName:
                              type: string
                            shareName:
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          properties:
                            monitors:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            secretFile:
                              type: string
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              default: ""
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        csi:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            nodePublishSecretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            readOnly:
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        type: string
                                      fieldPath:
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  resourceFieldRef:
                                    properties:
                                      containerName:
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        emptyDir:
                          properties:
                            medium:
                              type: string
                            mode:
                              format: int32
                              type: integer
                            sizeLimit:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          properties:
                            volumeClaimTemplate:
                              properties:
                                metadata:
                                  type: object
                                spec:
                                  properties:
                                    accessModes:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    selector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    storageClassName:
                                      type: string
                                    volumeAttributesClassName:
                                      type: string
                                    volumeMode:
                                      type: string
                                    volumeName:
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          required:
                          - volumeClaimTemplate
                          type: object
                        fc:
                          properties:
                            fsType:
                              type: string
                            lun:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            targetWWNs:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            wwids:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        flexVolume:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              type: object
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - driver
                          type: object
                        flocker:
                          properties:
                            datasetName:
                              type: string
                            datasetUUID:
                              type: string
                          type: object
                        gcePersistentDisk:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            pdName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          properties:
                            directory:
                              type: string
                            repository:
                              type: string
                            revision:
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          properties:
                            endpoints:
                              type: string
                            path:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          properties:
                            path:
                              type: string
                            type:
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          properties:
                            pullPolicy:
                              type: string
                            reference:
                              type: string
                          type: object
                        iscsi:
                          properties:
                            chapAuthDiscovery:
                              type: boolean
                            chapAuthSession:
                              type: boolean
                            fsType:
                              type: string
                            initiatorName:
                              type: string
                            iqn:
                              type: string
                            iscsiInterface:
                              default: default
                              type: string
                            lun:
                              format: int32
                              type: integer
                            portals:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            targetPortal:
                              type: string
                          required:
                          - iqn
                          - targetPortal
                          type: object
                        name:
                          type: string
                        nfs:
                          properties:
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            server:
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          properties:
                            claimName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          properties:
                            fsType:
                              type: string
                            pdID:
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            sources:
                              items:
                                properties:
                                  clusterTrustBundle:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        type: string
                                      signerName:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  downwardAPI:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  type: string
                                                fieldPath:
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  type: string
                                                divisor:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podCertificate:
                                    properties:
                                      certificateChainPath:
                                        type: string
                                      credentialBundlePath:
                                        type: string
                                      keyPath:
                                        type: string
                                      keyType:
                                        type: string
                                      maxExpirationSeconds:
                                        format: int32
                                        type: integer
                                      signerName:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                      userAnnotations:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    required:
                                    - keyType
                                    - signerName
                                    type: object
                                  secret:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  serviceAccountToken:
                                    properties:
                                      audience:
                                        type: string
                                      expirationSeconds:
                                        format: int64
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        quobyte:
                          properties:
                            group:
                              type: string
                            readOnly:
                              type: boolean
                            registry:
                              type: string
                            tenant:
                              type: string
                            user:
                              type: string
                            volume:
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          properties:
                            fsType:
                              type: string
                            image:
                              type: string
                            keyring:
                              default: /etc/ceph/keyring
                              type: string
                            monitors:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            pool:
                              default: rbd
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              default: admin
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          properties:
                            fsType:
                              default: xfs
                              type: string
                            gateway:
                              type: string
                            protectionDomain:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            sslEnabled:
                              type: boolean
                            storageMode:
                              default: ThinProvisioned
                              type: string
                            storagePool:
                              type: string
                            system:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - gateway
                          - system
                          - volumeName
                          type: object
                        secret:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            optional:
                              type: boolean
                            secretName:
                              type: string
                          type: object
                        storageos:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeName:
                              type: string
                            volumeNamespace:
                              type: string
                          required:
                          - volumeName
                          type: object
                        vsphereVolume:
                          properties:
                            fsType:
                              type: string
                            storagePolicyID:
                              type: string
                            storagePolicyName:
                              type: string
                            volumePath:
                              type: string
                          required:
                          - volumePath
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                type: object
              sink:
                description: Where the rows go. It has exactly one key.
                properties:
                  csv:
                    description: Write CSV files.
                    properties:
                      partitionBy:
                        description: Columns whose values become Hive-style folders,
                          column=value/.
                        items:
                          type: string
                        maxItems: 16
                        type: array
                      path:
                        description: |-
                          The folder: a local path, relative to the manifest, or s3://bucket/prefix/.
                          It must hold no one else's files.
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                  function:
                    description: |-
                      Hand the rows to a sink function, at least once for each task. The
                      Pipeline needs a workspace.
                    properties:
                      init:
                        additionalProperties:
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        description: Constructor arguments, merged over the Function's.
                        type: object
                      name:
                        description: The name of a Function in the Pipeline's namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  jsonl:
                    description: Write JSON Lines files.
                    properties:
                      partitionBy:
                        description: Columns whose values become Hive-style folders,
                          column=value/.
                        items:
                          type: string
                        maxItems: 16
                        type: array
                      path:
                        description: |-
                          The folder: a local path, relative to the manifest, or s3://bucket/prefix/.
                          It must hold no one else's files.
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                  parquet:
                    description: Write Parquet files.
                    properties:
                      partitionBy:
                        description: Columns whose values become Hive-style folders,
                          column=value/.
                        items:
                          type: string
                        maxItems: 16
                        type: array
                      path:
                        description: |-
                          The folder: a local path, relative to the manifest, or s3://bucket/prefix/.
                          It must hold no one else's files.
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                  webdataset:
                    description: Write WebDataset tar shards.
                    properties:
                      partitionBy:
                        description: Columns whose values become Hive-style folders,
                          column=value/.
                        items:
                          type: string
                        maxItems: 16
                        type: array
                      path:
                        description: |-
                          The folder: a local path, relative to the manifest, or s3://bucket/prefix/.
                          It must hold no one else's files.
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a sink has exactly one of parquet, csv, jsonl, webdataset
                    and function
                  rule: '[has(self.parquet), has(self.csv), has(self.jsonl), has(self.webdataset),
                    has(self.__function__)].exists_one(set, set)'
              source:
                description: Where the rows come from. It has exactly one key.
                properties:
                  csv:
                    description: |-
                      The rows of CSV files, their columns matched by name. _file and _row are
                      added where a step names them.
                    properties:
                      decimal:
                        description: 'The decimal mark of numbers: "." or ",".'
                        enum:
                        - .
                        - ','
                        type: string
                      delimiter:
                        description: The character between fields. By default it is
                          inferred.
                        maxLength: 1
                        minLength: 1
                        type: string
                      encoding:
                        description: The text encoding, such as gbk, utf-16 or windows-1252.
                          The default is UTF-8.
                        type: string
                      header:
                        description: Whether the first row names the columns. The
                          default is true.
                        type: boolean
                      path:
                        description: |-
                          A file, folder or glob (** and {a,b} work): local, relative to the
                          manifest, or s3://. No match is an error.
                        minLength: 1
                        type: string
                      skipRows:
                        description: How many lines to pass over before the header,
                          such as a title.
                        format: int32
                        minimum: 0
                        type: integer
                      types:
                        additionalProperties:
                          type: string
                        description: SQL types by column, in place of the stored or
                          inferred ones.
                        type: object
                    required:
                    - path
                    type: object
                  files:
                    description: A row for each file, with the columns path, size
                      and modified.
                    properties:
                      path:
                        description: |-
                          A file, folder or glob (** and {a,b} work): local, relative to the
                          manifest, or s3://. No match is an error.
                        minLength: 1
                        type: string
                    required:
                    - path
                    type: object
                  function:
                    description: The rows that a source function extracts.
                    properties:
                      init:
                        additionalProperties:
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        description: Constructor arguments, merged over the Function's.
                        type: object
                      name:
                        description: The name of a Function in the Pipeline's namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  inline:
                    description: Rows written in the manifest.
                    properties:
                      rows:
                        description: The rows, each a map from column to value.
                        items:
                          additionalProperties:
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          description: Values maps names to any JSON values.
                          type: object
                        minItems: 1
                        type: array
                    required:
                    - rows
                    type: object
                  jsonl:
                    description: |-
                      A row for each line of JSON Lines files. _file and _row are added where a
                      step names them.
                    properties:
                      encoding:
                        description: The text encoding, such as gbk, utf-16 or windows-1252.
                          The default is UTF-8.
                        type: string
                      path:
                        description: |-
                          A file, folder or glob (** and {a,b} work): local, relative to the
                          manifest, or s3://. No match is an error.
                        minLength: 1
                        type: string
                      types:
                        additionalProperties:
                          type: string
                        description: SQL types by column, in place of the stored or
                          inferred ones.
                        type: object
                    required:
                    - path
                    type: object
                  parquet:
                    description: |-
                      The rows of Parquet files, their columns matched by name. _file and _row
                      are added where a step names them.
                    properties:
                      path:
                        description: |-
                          A file, folder or glob (** and {a,b} work): local, relative to the
                          manifest, or s3://. No match is an error.
                        minLength: 1
                        type: string
                      types:
                        additionalProperties:
                          type: string
                        description: SQL types by column, in place of the stored or
                          inferred ones.
                        type: object
                    required:
                    - path
                    type: object
                  webdataset:
                    description: |-
                      A row for each sample of WebDataset shards: key, and a column for each
                      extension.
                    properties:
                      path:
                        description: |-
                          A file, folder or glob (** and {a,b} work): local, relative to the
                          manifest, or s3://. No match is an error.
                        minLength: 1
                        type: string
                      types:
                        additionalProperties:
                          type: string
                        description: SQL types by column, in place of the inferred
                          ones.
                        type: object
                    required:
                    - path
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a source has exactly one of files, parquet, csv, jsonl,
                    webdataset, inline and function
                  rule: '[has(self.files), has(self.parquet), has(self.csv), has(self.jsonl),
                    has(self.webdataset), has(self.inline), has(self.__function__)].exists_one(set,
                    set)'
              steps:
                description: |-
                  What is done to the rows, in order. Each step has exactly one key,
                  besides an optional name.
                items:
                  description: Step is one operation on rows. Exactly one field is
                    set, besides Name.
                  properties:
                    aggregate:
                      description: Give a row for each group, with SQL aggregates
                        and aggregate functions.
                      properties:
                        by:
                          description: The expressions to group by. Without any, all
                            rows are one group.
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                        calls:
                          description: Aggregate functions.
                          items:
                            description: AggregateCall applies an aggregate function
                              to each group.
                            properties:
                              args:
                                description: The arguments, as expressions.
                                items:
                                  description: |-
                                    Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                                    or is a decimal or a boolean; an integer may stand bare.
                                  minLength: 1
                                  x-kubernetes-int-or-string: true
                                type: array
                              as:
                                description: The column for the result.
                                minLength: 1
                                type: string
                              function:
                                description: The name of an aggregate Function in
                                  the Pipeline's namespace.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              init:
                                additionalProperties:
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                description: Constructor arguments, merged over the
                                  Function's.
                                type: object
                            required:
                            - as
                            - function
                            type: object
                          maxItems: 64
                          type: array
                        columns:
                          description: SQL aggregates, such as "sum(x) AS total".
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                      type: object
                    audio:
                      description: |-
                        Give a row for each recording or window, adding samples, sample_rate,
                        start_time and duration.
                      properties:
                        channels:
                          description: |-
                            The default, 1, gives the mean of the channels, shaped [n]. More give
                            [channels, n].
                          format: int32
                          maximum: 64
                          minimum: 1
                          type: integer
                        from:
                          description: |-
                            An expression that gives a location, bytes or a struct<bytes, path>. The
                            default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        overlap:
                          description: How much each window shares with the one before.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time with a unit, such as 500ms, 30s
                              or 2h
                            rule: duration(self) >= duration('0s')
                        sampleRate:
                          description: Samples a second. The default is the file's.
                          format: int32
                          maximum: 768000
                          minimum: 1
                          type: integer
                        window:
                          description: |-
                            Give a row for each window of this length, such as 30s. A short last
                            window is kept. By default a file is one row.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a positive time with a unit, such as
                              500ms, 30s or 2h
                            rule: duration(self) > duration('0s')
                      type: object
                      x-kubernetes-validations:
                      - message: overlap needs a longer window
                        rule: '!has(self.overlap) || has(self.window) && duration(self.overlap)
                          < duration(self.window)'
                    audioStats:
                      description: Add rms, peak, clipping and silence of decoded
                        audio.
                      properties:
                        from:
                          description: The column of decoded media. The default is
                            data, else samples.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                      type: object
                    call:
                      description: Call a Function on each row, and add its result.
                      properties:
                        args:
                          description: The arguments, as expressions.
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                        as:
                          description: The column for the result. It is needed unless
                            the result is unnested.
                          type: string
                        function:
                          description: The name of a Function in the Pipeline's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        init:
                          additionalProperties:
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          description: Constructor arguments, merged over the Function's.
                          type: object
                        method:
                          description: The method of a class to call, in place of
                            the entrypoint's.
                          type: string
                        onError:
                          description: |-
                            What becomes of a row whose call fails. reject sets it aside and counts it
                            against maxRejects; keepNull keeps it with a null result and records it
                            outside maxRejects. The default is reject, unless the code says otherwise.
                          enum:
                          - reject
                          - keepNull
                          type: string
                        unnest:
                          description: Add each field of a struct result as a column.
                            By default the code decides.
                          type: boolean
                      required:
                      - function
                      type: object
                    clip:
                      description: Add a span of a video as MP4 bytes, exact to the
                        frame.
                      properties:
                        as:
                          description: The column for the MP4 bytes. The default is
                            clip.
                          type: string
                        end:
                          description: An expression that gives the end of the span,
                            in seconds, exclusive.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        from:
                          description: |-
                            An expression that gives a location, bytes or a struct<bytes, path>. The
                            default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        start:
                          description: An expression that gives the start of the span,
                            in seconds.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                      type: object
                    dedupe:
                      description: Keep one row of each group of near-equal hashes.
                      properties:
                        hash:
                          description: An expression that gives a 64-bit hash. The
                            default is phash.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        maxDistance:
                          description: The most bits in which the hashes of near-duplicates
                            differ.
                          format: int32
                          maximum: 64
                          minimum: 0
                          type: integer
                        orderBy:
                          description: 'The order that decides which row of a group
                            is kept: the first.'
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                      type: object
                    derive:
                      description: Add or replace columns, each written "expression
                        AS name", and keep the rest.
                      items:
                        description: |-
                          Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                          or is a decimal or a boolean; an integer may stand bare.
                        minLength: 1
                        x-kubernetes-int-or-string: true
                      minItems: 1
                      type: array
                    distinct:
                      description: Keep one row of each group, whole.
                      properties:
                        by:
                          description: The expressions to group by. The default is
                            every column.
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                        orderBy:
                          description: 'The order that decides which row is kept:
                            the first.'
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                      type: object
                    encode:
                      description: Add a decoded image or audio as JPEG, PNG, WebP,
                        WAV or FLAC bytes.
                      properties:
                        as:
                          description: The column for the bytes. The default is the
                            name of the format.
                          type: string
                        format:
                          description: jpeg, png or webp for an image; wav or flac
                            for audio.
                          enum:
                          - jpeg
                          - png
                          - webp
                          - wav
                          - flac
                          type: string
                        from:
                          description: The column of decoded media. The default is
                            data, else samples.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        quality:
                          description: The quality of JPEG and WebP, from 1 to 100.
                            The default is 90.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                      required:
                      - format
                      type: object
                    explode:
                      description: Give a row for each element of a list. An empty
                        or null list gives no row.
                      properties:
                        as:
                          description: The column for the element. By default it replaces
                            the list.
                          type: string
                        column:
                          description: The list column.
                          minLength: 1
                          type: string
                        index:
                          description: A column for the element's place in its list,
                            counted from 0.
                          type: string
                      required:
                      - column
                      type: object
                    fetch:
                      description: Add an object or HTTP(S) URL as bytes or as a local
                        file.
                      properties:
                        as:
                          description: The column for the result. The default is bytes
                            or file, after to.
                          type: string
                        from:
                          description: An expression that gives a location or HTTP(S)
                            URL. The default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        to:
                          description: |-
                            bytes (the default) adds the contents. file adds the path of a local copy,
                            for functions that open files; the copy lasts until its task ends.
                          enum:
                          - bytes
                          - file
                          type: string
                      type: object
                    filter:
                      description: Keep the rows for which this expression is true.
                      minLength: 1
                      x-kubernetes-int-or-string: true
                    image:
                      description: Decode, crop or resize an image to upright 8-bit
                        RGB.
                      properties:
                        as:
                          description: The column for the pixels. The default is data.
                          type: string
                        crop:
                          description: |-
                            An expression that gives [x1, y1, x2, y2] in pixels. The box is clamped to
                            the image, and cut before resizing.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        fit:
                          description: |-
                            How the picture meets both sides: stretch (the default), cover, which crops,
                            or contain, which pads.
                          enum:
                          - stretch
                          - cover
                          - contain
                          type: string
                        from:
                          description: |-
                            An expression that gives a location, bytes, a struct<bytes, path> or a
                            decoded image. The default is data where that column exists, else path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        height:
                          description: The height in pixels.
                          format: int32
                          maximum: 32768
                          minimum: 1
                          type: integer
                        width:
                          description: The width in pixels. With only one side given,
                            the shape is kept.
                          format: int32
                          maximum: 32768
                          minimum: 1
                          type: integer
                      type: object
                    imageStats:
                      description: Add brightness, contrast, sharpness and phash of
                        a decoded image.
                      properties:
                        from:
                          description: The column of decoded media. The default is
                            data, else samples.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                      type: object
                    join:
                      description: Join the rows with a second source that fits one
                        runner's disk.
                      properties:
                        source:
                          description: The right side. It has exactly one key, like
                            the Pipeline's source.
                          properties:
                            csv:
                              description: |-
                                The rows of CSV files, their columns matched by name. _file and _row are
                                added where a step names them.
                              properties:
                                decimal:
                                  description: 'The decimal mark of numbers: "." or
                                    ",".'
                                  enum:
                                  - .
                                  - ','
                                  type: string
                                delimiter:
                                  description: The character between fields. By default
                                    it is inferred.
                                  maxLength: 1
                                  minLength: 1
                                  type: string
                                encoding:
                                  description: The text encoding, such as gbk, utf-16
                                    or windows-1252. The default is UTF-8.
                                  type: string
                                header:
                                  description: Whether the first row names the columns.
                                    The default is true.
                                  type: boolean
                                path:
                                  description: |-
                                    A file, folder or glob (** and {a,b} work): local, relative to the
                                    manifest, or s3://. No match is an error.
                                  minLength: 1
                                  type: string
                                skipRows:
                                  description: How many lines to pass over before
                                    the header, such as a title.
                                  format: int32
                                  minimum: 0
                                  type: integer
                                types:
                                  additionalProperties:
                                    type: string
                                  description: SQL types by column, in place of the
                                    stored or inferred ones.
                                  type: object
                              required:
                              - path
                              type: object
                            files:
                              description: A row for each file, with the columns path,
                                size and modified.
                              properties:
                                path:
                                  description: |-
                                    A file, folder or glob (** and {a,b} work): local, relative to the
                                    manifest, or s3://. No match is an error.
                                  minLength: 1
                                  type: string
                              required:
                              - path
                              type: object
                            function:
                              description: The rows that a source function extracts.
                              properties:
                                init:
                                  additionalProperties:
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  description: Constructor arguments, merged over
                                    the Function's.
                                  type: object
                                name:
                                  description: The name of a Function in the Pipeline's
                                    namespace.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            inline:
                              description: Rows written in the manifest.
                              properties:
                                rows:
                                  description: The rows, each a map from column to
                                    value.
                                  items:
                                    additionalProperties:
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    description: Values maps names to any JSON values.
                                    type: object
                                  minItems: 1
                                  type: array
                              required:
                              - rows
                              type: object
                            jsonl:
                              description: |-
                                A row for each line of JSON Lines files. _file and _row are added where a
                                step names them.
                              properties:
                                encoding:
                                  description: The text encoding, such as gbk, utf-16
                                    or windows-1252. The default is UTF-8.
                                  type: string
                                path:
                                  description: |-
                                    A file, folder or glob (** and {a,b} work): local, relative to the
                                    manifest, or s3://. No match is an error.
                                  minLength: 1
                                  type: string
                                types:
                                  additionalProperties:
                                    type: string
                                  description: SQL types by column, in place of the
                                    stored or inferred ones.
                                  type: object
                              required:
                              - path
                              type: object
                            parquet:
                              description: |-
                                The rows of Parquet files, their columns matched by name. _file and _row
                                are added where a step names them.
                              properties:
                                path:
                                  description: |-
                                    A file, folder or glob (** and {a,b} work): local, relative to the
                                    manifest, or s3://. No match is an error.
                                  minLength: 1
                                  type: string
                                types:
                                  additionalProperties:
                                    type: string
                                  description: SQL types by column, in place of the
                                    stored or inferred ones.
                                  type: object
                              required:
                              - path
                              type: object
                            webdataset:
                              description: |-
                                A row for each sample of WebDataset shards: key, and a column for each
                                extension.
                              properties:
                                path:
                                  description: |-
                                    A file, folder or glob (** and {a,b} work): local, relative to the
                                    manifest, or s3://. No match is an error.
                                  minLength: 1
                                  type: string
                                types:
                                  additionalProperties:
                                    type: string
                                  description: SQL types by column, in place of the
                                    inferred ones.
                                  type: object
                              required:
                              - path
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: a source has exactly one of files, parquet, csv,
                              jsonl, webdataset, inline and function
                            rule: '[has(self.files), has(self.parquet), has(self.csv),
                              has(self.jsonl), has(self.webdataset), has(self.inline),
                              has(self.__function__)].exists_one(set, set)'
                        type:
                          description: inner (the default), left, semi or anti.
                          enum:
                          - inner
                          - left
                          - semi
                          - anti
                          type: string
                        using:
                          description: The columns, present on both sides, that must
                            be equal.
                          items:
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - source
                      - using
                      type: object
                    limit:
                      description: Keep at most this many rows.
                      format: int64
                      minimum: 0
                      type: integer
                    melSpectrogram:
                      description: Add mel, Whisper's input features, of 16 kHz audio
                        padded to 30 s.
                      properties:
                        bins:
                          description: The number of mel bands. The default is 80.
                          format: int32
                          maximum: 256
                          minimum: 1
                          type: integer
                        from:
                          description: The column of decoded media. The default is
                            data, else samples.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                      type: object
                    name:
                      description: What progress, metrics and rejects call this step.
                      maxLength: 63
                      type: string
                    phase:
                      description: Start a new phase, which rebalances the rows and
                        may use other runners.
                      properties:
                        runner:
                          description: |-
                            Settings that override the Pipeline's runner from here to the next phase
                            step.
                          properties:
                            affinity:
                              description: Scheduling constraints, as in a pod.
                              properties:
                                nodeAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          preference:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchFields:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          weight:
                                            format: int32
                                            type: integer
                                        required:
                                        - preference
                                        - weight
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      properties:
                                        nodeSelectorTerms:
                                          items:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchFields:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - nodeSelectorTerms
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                podAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          podAffinityTerm:
                                            properties:
                                              labelSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                          x-kubernetes-list-type: atomic
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              matchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              mismatchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              namespaceSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                          x-kubernetes-list-type: atomic
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              namespaces:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              topologyKey:
                                                type: string
                                            required:
                                            - topologyKey
                                            type: object
                                          weight:
                                            format: int32
                                            type: integer
                                        required:
                                        - podAffinityTerm
                                        - weight
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                podAntiAffinity:
                                  properties:
                                    preferredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          podAffinityTerm:
                                            properties:
                                              labelSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                          x-kubernetes-list-type: atomic
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              matchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              mismatchLabelKeys:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              namespaceSelector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                          x-kubernetes-list-type: atomic
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              namespaces:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              topologyKey:
                                                type: string
                                            required:
                                            - topologyKey
                                            type: object
                                          weight:
                                            format: int32
                                            type: integer
                                        required:
                                        - podAffinityTerm
                                        - weight
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    requiredDuringSchedulingIgnoredDuringExecution:
                                      items:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                              type: object
                            annotations:
                              additionalProperties:
                                type: string
                              description: Annotations for the Jobs and their pods.
                              type: object
                            count:
                              description: |-
                                How many runner pods share a phase. The default is 1; a phase never gets
                                more runners than it has tasks, where their number is known.
                              format: int32
                              maximum: 10000
                              minimum: 1
                              type: integer
                            env:
                              description: Environment variables, such as AWS_ENDPOINT_URL.
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                            envFrom:
                              description: Secrets and ConfigMaps whose keys become
                                environment variables.
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                            image:
                              description: |-
                                The container image. Headrace is copied in when the pod starts, so any
                                Linux image will do; Python functions need python3 with pyarrow and NumPy
                                in it. The default is the operator's runner image.
                              type: string
                            imagePullSecrets:
                              description: Secrets for pulling the image.
                              items:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              type: array
                            labels:
                              additionalProperties:
                                type: string
                              description: Labels for the Jobs and their pods.
                              type: object
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: Labels that a node must have.
                              type: object
                            priorityClassName:
                              description: The pods' priority class.
                              type: string
                            resources:
                              description: |-
                                CPU, memory and other resources of each pod. Threads and the memory budget
                                are sized from the limits. GPUs are requested through a Function's gpu.
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  type: object
                              type: object
                            serviceAccountName:
                              description: The service account, for workload identity.
                                Its API token is not mounted.
                              type: string
                            tolerations:
                              description: Node taints that the pods tolerate.
                              items:
                                properties:
                                  effect:
                                    type: string
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  tolerationSeconds:
                                    format: int64
                                    type: integer
                                  value:
                                    type: string
                                type: object
                              type: array
                            volumeMounts:
                              description: Where the volumes appear in the runner's
                                container.
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                            volumes:
                              description: Volumes, as in a pod.
                              items:
                                properties:
                                  awsElasticBlockStore:
                                    properties:
                                      fsType:
                                        type: string
                                      partition:
                                        format: int32
                                        type: integer
                                      readOnly:
                                        type: boolean
                                      volumeID:
                                        type: string
                                    required:
                                    - volumeID
                                    type: object
                                  azureDisk:
                                    properties:
                                      cachingMode:
                                        type: string
                                      diskName:
                                        type: string
                                      diskURI:
                                        type: string
                                      fsType:
                                        default: ext4
                                        type: string
                                      kind:
                                        type: string
                                      readOnly:
                                        default: false
                                        type: boolean
                                    required:
                                    - diskName
                                    - diskURI
                                    type: object
                                  azureFile:
                                    properties:
                                      readOnly:
                                        type: boolean
                                      secretName:
                                        type: string
                                      shareName:
                                        type: string
                                    required:
                                    - secretName
                                    - shareName
                                    type: object
                                  cephfs:
                                    properties:
                                      monitors:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      path:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      secretFile:
                                        type: string
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        type: string
                                    required:
                                    - monitors
                                    type: object
                                  cinder:
                                    properties:
                                      fsType:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      volumeID:
                                        type: string
                                    required:
                                    - volumeID
                                    type: object
                                  configMap:
                                    properties:
                                      defaultMode:
                                        format: int32
                                        type: integer
                                      defaultUser:
                                        format: int64
                                        type: integer
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  csi:
                                    properties:
                                      driver:
                                        type: string
                                      fsType:
                                        type: string
                                      nodePublishSecretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      readOnly:
                                        type: boolean
                                      volumeAttributes:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    required:
                                    - driver
                                    type: object
                                  downwardAPI:
                                    properties:
                                      defaultMode:
                                        format: int32
                                        type: integer
                                      defaultUser:
                                        format: int64
                                        type: integer
                                      items:
                                        items:
                                          properties:
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  type: string
                                                fieldPath:
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  type: string
                                                divisor:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  emptyDir:
                                    properties:
                                      medium:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      sizeLimit:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                    type: object
                                  ephemeral:
                                    properties:
                                      volumeClaimTemplate:
                                        properties:
                                          metadata:
                                            type: object
                                          spec:
                                            properties:
                                              accessModes:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              dataSource:
                                                properties:
                                                  apiGroup:
                                                    type: string
                                                  kind:
                                                    type: string
                                                  name:
                                                    type: string
                                                required:
                                                - kind
                                                - name
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              dataSourceRef:
                                                properties:
                                                  apiGroup:
                                                    type: string
                                                  kind:
                                                    type: string
                                                  name:
                                                    type: string
                                                  namespace:
                                                    type: string
                                                required:
                                                - kind
                                                - name
                                                type: object
                                              resources:
                                                properties:
                                                  limits:
                                                    additionalProperties:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                      x-kubernetes-int-or-string: true
                                                    type: object
                                                  requests:
                                                    additionalProperties:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                      x-kubernetes-int-or-string: true
                                                    type: object
                                                type: object
                                              selector:
                                                properties:
                                                  matchExpressions:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        operator:
                                                          type: string
                                                        values:
                                                          items:
                                                            type: string
                                                          type: array
                                                          x-kubernetes-list-type: atomic
                                                      required:
                                                      - key
                                                      - operator
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  matchLabels:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              storageClassName:
                                                type: string
                                              volumeAttributesClassName:
                                                type: string
                                              volumeMode:
                                                type: string
                                              volumeName:
                                                type: string
                                            type: object
                                        required:
                                        - spec
                                        type: object
                                    required:
                                    - volumeClaimTemplate
                                    type: object
                                  fc:
                                    properties:
                                      fsType:
                                        type: string
                                      lun:
                                        format: int32
                                        type: integer
                                      readOnly:
                                        type: boolean
                                      targetWWNs:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      wwids:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  flexVolume:
                                    properties:
                                      driver:
                                        type: string
                                      fsType:
                                        type: string
                                      options:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    required:
                                    - driver
                                    type: object
                                  flocker:
                                    properties:
                                      datasetName:
                                        type: string
                                      datasetUUID:
                                        type: string
                                    type: object
                                  gcePersistentDisk:
                                    properties:
                                      fsType:
                                        type: string
                                      partition:
                                        format: int32
                                        type: integer
                                      pdName:
                                        type: string
                                      readOnly:
                                        type: boolean
                                    required:
                                    - pdName
                                    type: object
                                  gitRepo:
                                    properties:
                                      directory:
                                        type: string
                                      repository:
                                        type: string
                                      revision:
                                        type: string
                                    required:
                                    - repository
                                    type: object
                                  glusterfs:
                                    properties:
                                      endpoints:
                                        type: string
                                      path:
                                        type: string
                                      readOnly:
                                        type: boolean
                                    required:
                                    - endpoints
                                    - path
                                    type: object
                                  hostPath:
                                    properties:
                                      path:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  image:
                                    properties:
                                      pullPolicy:
                                        type: string
                                      reference:
                                        type: string
                                    type: object
                                  iscsi:
                                    properties:
                                      chapAuthDiscovery:
                                        type: boolean
                                      chapAuthSession:
                                        type: boolean
                                      fsType:
                                        type: string
                                      initiatorName:
                                        type: string
                                      iqn:
                                        type: string
                                      iscsiInterface:
                                        default: default
                                        type: string
                                      lun:
                                        format: int32
                                        type: integer
                                      portals:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      targetPortal:
                                        type: string
                                    required:
                                    - iqn
                                    - targetPortal
                                    type: object
                                  name:
                                    type: string
                                  nfs:
                                    properties:
                                      path:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      server:
                                        type: string
                                    required:
                                    - path
                                    - server
                                    type: object
                                  persistentVolumeClaim:
                                    properties:
                                      claimName:
                                        type: string
                                      readOnly:
                                        type: boolean
                                    required:
                                    - claimName
                                    type: object
                                  photonPersistentDisk:
                                    properties:
                                      fsType:
                                        type: string
                                      pdID:
                                        type: string
                                    required:
                                    - pdID
                                    type: object
                                  portworxVolume:
                                    properties:
                                      fsType:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      volumeID:
                                        type: string
                                    required:
                                    - volumeID
                                    type: object
                                  projected:
                                    properties:
                                      defaultMode:
                                        format: int32
                                        type: integer
                                      defaultUser:
                                        format: int64
                                        type: integer
                                      sources:
                                        items:
                                          properties:
                                            clusterTrustBundle:
                                              properties:
                                                labelSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                name:
                                                  type: string
                                                optional:
                                                  type: boolean
                                                path:
                                                  type: string
                                                signerName:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            configMap:
                                              properties:
                                                items:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      mode:
                                                        format: int32
                                                        type: integer
                                                      path:
                                                        type: string
                                                      user:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - key
                                                    - path
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                name:
                                                  default: ""
                                                  type: string
                                                optional:
                                                  type: boolean
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            downwardAPI:
                                              properties:
                                                items:
                                                  items:
                                                    properties:
                                                      fieldRef:
                                                        properties:
                                                          apiVersion:
                                                            type: string
                                                          fieldPath:
                                                            type: string
                                                        required:
                                                        - fieldPath
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      mode:
                                                        format: int32
                                                        type: integer
                                                      path:
                                                        type: string
                                                      resourceFieldRef:
                                                        properties:
                                                          containerName:
                                                            type: string
                                                          divisor:
                                                            anyOf:
                                                            - type: integer
                                                            - type: string
                                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                            x-kubernetes-int-or-string: true
                                                          resource:
                                                            type: string
                                                        required:
                                                        - resource
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      user:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - path
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            podCertificate:
                                              properties:
                                                certificateChainPath:
                                                  type: string
                                                credentialBundlePath:
                                                  type: string
                                                keyPath:
                                                  type: string
                                                keyType:
                                                  type: string
                                                maxExpirationSeconds:
                                                  format: int32
                                                  type: integer
                                                signerName:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                                userAnnotations:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              required:
                                              - keyType
                                              - signerName
                                              type: object
                                            secret:
                                              properties:
                                                items:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      mode:
                                                        format: int32
                                                        type: integer
                                                      path:
                                                        type: string
                                                      user:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - key
                                                    - path
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                name:
                                                  default: ""
                                                  type: string
                                                optional:
                                                  type: boolean
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            serviceAccountToken:
                                              properties:
                                                audience:
                                                  type: string
                                                expirationSeconds:
                                                  format: int64
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  quobyte:
                                    properties:
                                      group:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      registry:
                                        type: string
                                      tenant:
                                        type: string
                                      user:
                                        type: string
                                      volume:
                                        type: string
                                    required:
                                    - registry
                                    - volume
                                    type: object
                                  rbd:
                                    properties:
                                      fsType:
                                        type: string
                                      image:
                                        type: string
                                      keyring:
                                        default: /etc/ceph/keyring
                                        type: string
                                      monitors:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      pool:
                                        default: rbd
                                        type: string
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        default: admin
                                        type: string
                                    required:
                                    - image
                                    - monitors
                                    type: object
                                  scaleIO:
                                    properties:
                                      fsType:
                                        default: xfs
                                        type: string
                                      gateway:
                                        type: string
                                      protectionDomain:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      sslEnabled:
                                        type: boolean
                                      storageMode:
                                        default: ThinProvisioned
                                        type: string
                                      storagePool:
                                        type: string
                                      system:
                                        type: string
                                      volumeName:
                                        type: string
                                    required:
                                    - gateway
                                    - system
                                    - volumeName
                                    type: object
                                  secret:
                                    properties:
                                      defaultMode:
                                        format: int32
                                        type: integer
                                      defaultUser:
                                        format: int64
                                        type: integer
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      optional:
                                        type: boolean
                                      secretName:
                                        type: string
                                    type: object
                                  storageos:
                                    properties:
                                      fsType:
                                        type: string
                                      readOnly:
                                        type: boolean
                                      secretRef:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      volumeName:
                                        type: string
                                      volumeNamespace:
                                        type: string
                                    required:
                                    - volumeName
                                    type: object
                                  vsphereVolume:
                                    properties:
                                      fsType:
                                        type: string
                                      storagePolicyID:
                                        type: string
                                      storagePolicyName:
                                        type: string
                                      volumePath:
                                        type: string
                                    required:
                                    - volumePath
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                          type: object
                      type: object
                    probe:
                      description: |-
                        Add duration, width, height, fps, video_codec, audio_codec, sample_rate
                        and channels, without decoding.
                      properties:
                        from:
                          description: |-
                            An expression that gives a location, bytes or a struct<bytes, path>. The
                            default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                      type: object
                    save:
                      description: Write each row's bytes to a file of its own, at
                        least once.
                      properties:
                        as:
                          description: The column for the file's location. Without
                            it no column is added.
                          type: string
                        from:
                          description: |-
                            An expression that gives the bytes, or text. The default is the only column
                            of bytes.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        name:
                          description: An expression that gives the file's name, which
                            cannot leave the folder.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        overwrite:
                          description: Replace a file that holds different bytes,
                            which is otherwise an error.
                          type: boolean
                        to:
                          description: The folder to write under.
                          minLength: 1
                          type: string
                      required:
                      - name
                      - to
                      type: object
                    scenes:
                      description: |-
                        Give a row for each shot of a video, adding scene_index, start_time and
                        end_time.
                      properties:
                        from:
                          description: |-
                            An expression that gives a location, bytes or a struct<bytes, path>. The
                            default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        minLength:
                          description: The shortest shot, such as 500ms.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time with a unit, such as 500ms, 30s
                              or 2h
                            rule: duration(self) >= duration('0s')
                        threshold:
                          description: |-
                            How much neighbouring frames must differ to make a cut, from 0 to 1. The
                            default is 0.3; lower finds more.
                          maximum: 1
                          minimum: 0
                          type: number
                      type: object
                    select:
                      description: Keep only these columns or expressions.
                      items:
                        description: |-
                          Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                          or is a decimal or a boolean; an integer may stand bare.
                        minLength: 1
                        x-kubernetes-int-or-string: true
                      minItems: 1
                      type: array
                    sidecar:
                      description: Add the parsed contents of a JSON or text file
                        that goes with each row.
                      properties:
                        as:
                          description: The column for the parsed contents.
                          minLength: 1
                          type: string
                        encoding:
                          description: The text encoding, such as gbk, utf-16 or windows-1252.
                            The default is UTF-8.
                          type: string
                        optional:
                          description: Give null for a missing file, which is otherwise
                            a row error.
                          type: boolean
                        path:
                          description: An expression that gives the location of a
                            JSON or text file.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        type:
                          description: |-
                            The SQL type of the contents. By default planning infers it from a sample.
                            A file that does not fit the type is a row error.
                          type: string
                      required:
                      - as
                      - path
                      type: object
                    sql:
                      description: Run any query over the table input.
                      properties:
                        partitionBy:
                          description: |-
                            Expressions that split the input, so that runners share the query. Rows
                            with equal values meet in one part. By default one task sees all rows.
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                        query:
                          description: |-
                            A query over the table input. Scalar Functions are callable by name, with
                            _ for each -.
                          minLength: 1
                          type: string
                      required:
                      - query
                      type: object
                    top:
                      description: Keep the first rows of each group, whole.
                      properties:
                        by:
                          description: The expressions to group by. Without any, all
                            rows are one group.
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          type: array
                        count:
                          description: How many rows of each group to keep.
                          format: int64
                          minimum: 1
                          type: integer
                        orderBy:
                          description: The order within a group, such as "score DESC".
                          items:
                            description: |-
                              Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
                              or is a decimal or a boolean; an integer may stand bare.
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          minItems: 1
                          type: array
                      required:
                      - count
                      - orderBy
                      type: object
                    videoFrames:
                      description: |-
                        Give a row for each frame of a video, adding frame_index, frame_time,
                        frame_pts, is_key_frame and data.
                      properties:
                        count:
                          description: Take this many frames, spread evenly.
                          format: int32
                          minimum: 1
                          type: integer
                        end:
                          description: An expression that gives the end of the span,
                            in seconds, exclusive.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        every:
                          description: |-
                            Take the first frame at or after each multiple of this time, such as 1s,
                            counted from the first frame.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a positive time with a unit, such as
                              500ms, 30s or 2h
                            rule: duration(self) > duration('0s')
                        fit:
                          description: |-
                            How the picture meets both sides: stretch (the default), cover, which crops,
                            or contain, which pads.
                          enum:
                          - stretch
                          - cover
                          - contain
                          type: string
                        from:
                          description: |-
                            An expression that gives a location, bytes or a struct<bytes, path>. The
                            default is path.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        height:
                          description: The height in pixels.
                          format: int32
                          maximum: 32768
                          minimum: 1
                          type: integer
                        keyFrames:
                          description: Take only key frames.
                          type: boolean
                        stack:
                          description: Give one row for the video, with data shaped
                            [n, height, width, 3].
                          type: boolean
                        start:
                          description: An expression that gives the start of the span,
                            in seconds.
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        width:
                          description: The width in pixels. With only one side given,
                            the shape is kept.
                          format: int32
                          maximum: 32768
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set at most one of every, count and keyFrames
                        rule: '(has(self.every) ? 1 : 0) + (has(self.count) ? 1 :
                          0) + (has(self.keyFrames) && self.keyFrames ? 1 : 0) <=
                          1'
                  type: object
                  x-kubernetes-validations:
                  - message: a step has exactly one key besides name, and that key
                      has a value ({} for no settings)
                    rule: '[has(self.select), has(self.derive), has(self.filter),
                      has(self.explode), has(self.limit), has(self.phase), has(self.call),
                      has(self.aggregate), has(self.top), has(self.distinct), has(self.join),
                      has(self.sql), has(self.probe), has(self.videoFrames), has(self.scenes),
                      has(self.clip), has(self.audio), has(self.image), has(self.imageStats),
                      has(self.audioStats), has(self.melSpectrogram), has(self.dedupe),
                      has(self.encode), has(self.fetch), has(self.save), has(self.sidecar)].exists_one(set,
                      set)'
                maxItems: 64
                type: array
              suspend:
                description: |-
                  Stop the runners. Committed work is kept, and the run goes on when this is
                  cleared.
                type: boolean
              workspace:
                description: |-
                  The folder for plans, commits and rejects. The default is _headrace/
                  inside the sink.
                type: string
            required:
            - sink
            - source
            type: object
          status:
            description: How the current run stands.
            properties:
              completionTime:
                description: When the run succeeded or failed.
                format: date-time
                type: string
              conditions:
                description: |-
                  Succeeded and Failed. Until the run ends, the reason and message of
                  Succeeded say what it is doing or waiting for.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counters:
                additionalProperties:
                  format: int64
                  type: integer
                description: The counters that functions added to, after success.
                type: object
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              observedRerun:
                description: The value of the headrace.dev/rerun annotation that the
                  run answers.
                type: string
              phase:
                description: Pending, Planning, Running, Suspended, Publishing, Succeeded
                  or Failed.
                type: string
              progress:
                description: Tasks done out of those known, such as 12/40.
                type: string
              rejected:
                description: Rows set aside as bad.
                format: int64
                type: integer
              rowsOut:
                description: Rows that the current phase has committed; after success,
                  rows published.
                format: int64
                type: integer
              run:
                description: The operator's own record of the run, from which it goes
                  on after a restart.
                properties:
                  engine:
                    description: |-
                      The image that Headrace itself comes from. An upgrade of the operator does
                      not change it under a run.
                    type: string
                  phases:
                    description: The phases, once planned.
                    items:
                      description: PhaseRecord is one phase of a run.
                      properties:
                        done:
                          description: Tasks that this run has committed.
                          format: int64
                          type: integer
                        gpus:
                          description: GPUs for each runner.
                          format: int64
                          type: integer
                        rejected:
                          description: Rows that this run has set aside.
                          format: int64
                          type: integer
                        reused:
                          description: Tasks that an earlier run had committed.
                          format: int64
                          type: integer
                        runnerStep:
                          description: The index of the phase step whose runner settings
                            apply.
                          format: int32
                          type: integer
                        tasks:
                          description: The phase's tasks, once their number is known.
                          format: int64
                          type: integer
                      type: object
                    type: array
                  replans:
                    description: How often the run began again because an input changed
                      under it.
                    format: int32
                    type: integer
                  settings:
                    description: A digest of the other settings that reach the pods.
                    type: string
                  stage:
                    description: 'The current Job: 0 plans, one follows for each phase,
                      and the last publishes.'
                    format: int32
                    type: integer
                  suspendTime:
                    description: When the run was suspended, while it is.
                    format: date-time
                    type: string
                  suspendedSeconds:
                    description: The seconds spent in earlier suspensions.
                    format: int64
                    type: integer
                  work:
                    description: A digest of the source, steps, sink and rerun annotation.
                    type: string
                type: object
              runID:
                description: |-
                  The id of the current run. Its Jobs and pods carry it in the label
                  headrace.dev/run.
                type: string
              startTime:
                description: When the run began.
                format: date-time
                type: string
              tasks:
                description: The run's tasks, over the phases that have begun.
                properties:
                  done:
                    description: Tasks committed, reused ones included.
                    format: int64
                    type: integer
                  reused:
                    description: Tasks whose results an earlier run had committed.
                    format: int64
                    type: integer
                  total:
                    description: Tasks planned.
                    format: int64
                    type: integer
                type: object
              timeLeft:
                description: An estimate of the time that the current phase still
                  needs.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Pipeline's name has at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
