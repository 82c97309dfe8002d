# The Cleaner CRD of 0.1.0, without its descriptions. Never change it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cleaners.apps.projectsveltos.io}
spec:
  group: apps.projectsveltos.io
  scope: Cluster
  names: {kind: Cleaner, listKind: CleanerList, plural: cleaners, singular: cleaner}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Schedule, type: string, jsonPath: .spec.schedule}
    - {name: Action, type: string, jsonPath: .spec.action}
    - {name: Matched, type: integer, jsonPath: .status.summary.matched}
    - {name: Pending, type: integer, jsonPath: .status.summary.pending}
    - {name: Kept, type: integer, jsonPath: .status.summary.kept}
    - {name: Last Run, type: date, jsonPath: .status.lastRunTime}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Eligible, type: integer, jsonPath: .status.summary.eligible, priority: 1}
    - {name: Deleted, type: integer, jsonPath: .status.summary.deleted, priority: 1}
    - {name: Transformed, type: integer, jsonPath: .status.summary.transformed, priority: 1}
    - {name: Failed, type: integer, jsonPath: .status.summary.failed, priority: 1}
    - {name: Unknown, type: integer, jsonPath: .status.summary.unknown, priority: 1}
    - {name: Next Run, type: string, jsonPath: .status.nextScheduleTime, priority: 1}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [schedule, resourcePolicySet]
            properties:
              schedule: {type: string, nullable: true}
              timeZone: {type: string, nullable: true}
              suspend: {type: boolean, nullable: true}
              startingDeadlineSeconds: {type: integer, minimum: 0, maximum: 1000000000, nullable: true}
              action:
                type: string
                enum: [Delete, Scan, Transform]
                nullable: true
                default: Delete
              resourcePolicySet:
                type: object
                required: [resourceSelectors]
                properties:
                  resourceSelectors:
                    type: array
                    maxItems: 100
                    items:
                      type: object
                      required: [kind]
                      properties:
                        group: {type: string, nullable: true}
                        version: {type: string, nullable: true}
                        kind: {type: string, nullable: true}
                        namespace: {type: string, nullable: true}
                        namespaceSelector: {type: string, nullable: true}
                        excludeNamespaces:
                          type: array
                          maxItems: 1000
                          items: {type: string, nullable: true}
                          nullable: true
                        labelFilters:
                          type: array
                          maxItems: 50
                          items:
                            type: object
                            required: [key, operation]
                            properties:
                              key: {type: string, nullable: true}
                              operation:
                                type: string
                                enum: [Equal, Different, Has, DoesNotHave]
                                nullable: true
                              value: {type: string, nullable: true}
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                            - {rule: 'dyn(self).all(k, k in [''key'', ''operation'', ''value''])', message: 'unknown field;
                                the fields here are key, operation, value'}
                          nullable: true
                        labelSelector: {type: string, nullable: true}
                        fieldSelector: {type: string, nullable: true}
                        excludeDeleted: {type: boolean, nullable: true}
                        where: {type: string, nullable: true}
                        evaluate: {type: string, nullable: true}
                        includeEvents: {type: boolean, nullable: true}
                        logSource:
                          type: object
                          properties:
                            containers:
                              type: array
                              maxItems: 100
                              items: {type: string, nullable: true}
                              nullable: true
                            tailLines: {type: integer, minimum: 1, nullable: true}
                            previous: {type: boolean, nullable: true}
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                          - {rule: 'dyn(self).all(k, k in [''containers'', ''tailLines'', ''previous''])', message: 'unknown
                              field; the fields here are containers, tailLines, previous'}
                        metricSource:
                          type: object
                          required: [url]
                          properties:
                            url: {type: string, nullable: true}
                            path: {type: string, nullable: true}
                            secretRef:
                              type: object
                              required: [namespace, name]
                              properties:
                                namespace: {type: string, nullable: true}
                                name: {type: string, nullable: true}
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              x-kubernetes-validations:
                              - {rule: 'dyn(self).all(k, k in [''namespace'', ''name'', ''__namespace__''])', message: 'unknown
                                  field; the fields here are namespace, name'}
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                          - {rule: 'dyn(self).all(k, k in [''url'', ''path'', ''secretRef''])', message: 'unknown field; the
                              fields here are url, path, secretRef'}
                        metricQueries:
                          type: array
                          maxItems: 50
                          items:
                            type: object
                            required: [name, query]
                            properties:
                              name: {type: string, nullable: true}
                              query: {type: string, nullable: true}
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                            - {rule: 'dyn(self).all(k, k in [''name'', ''query''])', message: 'unknown field; the fields here
                                are name, query'}
                          nullable: true
                        unused: {type: boolean, nullable: true}
                        expired: {type: boolean, nullable: true}
                        keepNewest:
                          type: object
                          required: [count]
                          properties:
                            count: {type: integer, minimum: 1, nullable: true}
                            groupBy: {type: string, nullable: true}
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                          - {rule: 'dyn(self).all(k, k in [''count'', ''groupBy''])', message: 'unknown field; the fields
                              here are count, groupBy'}
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - {rule: 'dyn(self).all(k, k in [''group'', ''version'', ''kind'', ''namespace'', ''namespaceSelector'',
                          ''excludeNamespaces'', ''labelFilters'', ''labelSelector'', ''fieldSelector'', ''excludeDeleted'',
                          ''where'', ''evaluate'', ''includeEvents'', ''logSource'', ''metricSource'', ''metricQueries'',
                          ''unused'', ''expired'', ''keepNewest'', ''__namespace__''])', message: 'unknown field; the fields
                          here are group, version, kind, namespace, namespaceSelector, excludeNamespaces, labelFilters, labelSelector,
                          fieldSelector, excludeDeleted, where, evaluate, includeEvents, logSource, metricSource, metricQueries,
                          unused, expired, keepNewest'}
                    nullable: true
                  aggregatedSelection: {type: string, nullable: true}
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''resourceSelectors'', ''aggregatedSelection''])', message: 'unknown field;
                    the fields here are resourceSelectors, aggregatedSelection'}
              resourceDeleteConditions:
                type: object
                properties:
                  occurrences: {type: integer, minimum: 0, nullable: true}
                  duration: {type: string, nullable: true}
                  objectAge: {type: string, nullable: true}
                  timestamp: {type: string, nullable: true}
                  reviewedAt: {type: string, nullable: true}
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''occurrences'', ''duration'', ''objectAge'', ''timestamp'', ''reviewedAt''])',
                  message: 'unknown field; the fields here are occurrences, duration, objectAge, timestamp, reviewedAt'}
              occurrenceThreshold: {type: integer, minimum: 0, nullable: true}
              deleteOptions:
                type: object
                properties:
                  propagationPolicy:
                    type: string
                    enum: [Background, Foreground, Orphan]
                    nullable: true
                  gracePeriodSeconds: {type: integer, minimum: 0, nullable: true}
                  evict: {type: boolean, nullable: true}
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''propagationPolicy'', ''gracePeriodSeconds'', ''evict''])', message: 'unknown
                    field; the fields here are propagationPolicy, gracePeriodSeconds, evict'}
              keepAnnotations:
                type: array
                maxItems: 100
                items: {type: string, nullable: true}
                nullable: true
              allowProtectedKinds:
                type: array
                maxItems: 20
                items:
                  type: string
                  enum: [Namespace, PersistentVolumeClaim, PersistentVolume, CustomResourceDefinition]
                  nullable: true
                nullable: true
              blastRadiusLimit:
                type: object
                properties:
                  maxCount: {type: integer, minimum: 0, nullable: true}
                  maxPercentage: {type: integer, minimum: 1, maximum: 100, nullable: true}
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''maxCount'', ''maxPercentage''])', message: 'unknown field; the fields here
                    are maxCount, maxPercentage'}
              maxDeletesPerSecond: {type: number, minimum: 0, exclusiveMinimum: true, nullable: true}
              transform: {type: string, nullable: true}
              patch: {type: string, nullable: true}
              forceReplace: {type: boolean, nullable: true}
              storeResourcePath: {type: string, nullable: true}
              rollback:
                type: object
                properties:
                  storage:
                    type: string
                    enum: [Report]
                    nullable: true
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''storage''])', message: unknown field; the fields here are storage}
              backupRetention: {type: string, nullable: true}
              serviceAccountRef:
                type: object
                required: [namespace, name]
                properties:
                  namespace: {type: string, nullable: true}
                  name: {type: string, nullable: true}
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - {rule: 'dyn(self).all(k, k in [''namespace'', ''name'', ''__namespace__''])', message: 'unknown field; the
                    fields here are namespace, name'}
              notifications:
                type: array
                maxItems: 50
                items:
                  type: object
                  required: [name, type]
                  properties:
                    name: {type: string, nullable: true}
                    type:
                      type: string
                      enum: [CleanerReport, Event, Slack, Webex, Discord, Teams, Telegram, SMTP, Webhook, Apprise]
                      nullable: true
                    notificationRef:
                      type: object
                      required: [namespace, name]
                      properties:
                        apiVersion:
                          type: string
                          enum: [v1]
                          nullable: true
                        kind:
                          type: string
                          enum: [Secret]
                          nullable: true
                        namespace: {type: string, nullable: true}
                        name: {type: string, nullable: true}
                        uid: {type: string, nullable: true}
                        resourceVersion: {type: string, nullable: true}
                        fieldPath: {type: string, nullable: true}
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - {rule: 'dyn(self).all(k, k in [''apiVersion'', ''kind'', ''namespace'', ''name'', ''uid'', ''resourceVersion'',
                          ''fieldPath'', ''__namespace__''])', message: 'unknown field; the fields here are apiVersion, kind,
                          namespace, name, uid, resourceVersion, fieldPath'}
                    onlyOnChange: {type: boolean, nullable: true}
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - {rule: 'dyn(self).all(k, k in [''name'', ''type'', ''notificationRef'', ''onlyOnChange''])', message: 'unknown
                      field; the fields here are name, type, notificationRef, onlyOnChange'}
                nullable: true
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - {rule: 'dyn(self).all(k, k in [''schedule'', ''timeZone'', ''suspend'', ''startingDeadlineSeconds'', ''action'',
                ''resourcePolicySet'', ''resourceDeleteConditions'', ''occurrenceThreshold'', ''deleteOptions'', ''keepAnnotations'',
                ''allowProtectedKinds'', ''blastRadiusLimit'', ''maxDeletesPerSecond'', ''transform'', ''patch'', ''forceReplace'',
                ''storeResourcePath'', ''rollback'', ''backupRetention'', ''serviceAccountRef'', ''notifications''])', message: 'unknown
                field; the fields here are schedule, timeZone, suspend, startingDeadlineSeconds, action, resourcePolicySet,
                resourceDeleteConditions, occurrenceThreshold, deleteOptions, keepAnnotations, allowProtectedKinds, blastRadiusLimit,
                maxDeletesPerSecond, transform, patch, forceReplace, storeResourcePath, rollback, backupRetention, serviceAccountRef,
                notifications'}
          status:
            type: object
            properties:
              observedGeneration: {type: integer}
              lastRunTime: {type: string, format: date-time}
              lastScheduleTime: {type: string, format: date-time}
              nextScheduleTime: {type: string, format: date-time}
              lastRunNow: {type: string}
              failureMessage: {type: string}
              conditions:
                type: array
                items:
                  type: object
                  required: [type, status, reason]
                  properties:
                    type: {type: string}
                    status:
                      type: string
                      enum: ['True', 'False', Unknown]
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer}
              summary:
                type: object
                properties:
                  matched: {type: integer}
                  pending: {type: integer}
                  eligible: {type: integer}
                  kept: {type: integer}
                  deleted: {type: integer}
                  transformed: {type: integer}
                  failed: {type: integer}
                  unknown: {type: integer}
              warnings:
                type: array
                items: {type: string}
              uncheckedKinds:
                type: array
                items: {type: string}
              notifications:
                type: array
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    lastSentTime: {type: string, format: date-time}
                    digest: {type: string}
                    failureMessage: {type: string}
              operatorNamespace: {type: string}
              activeRun:
                type: object
                required: [holder]
                properties:
                  holder: {type: string}
                  renewals: {type: integer}
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - {rule: 'dyn(self).all(k, k in [''apiVersion'', ''kind'', ''metadata'', ''spec'', ''status''])', message: 'unknown
            field; the fields here are apiVersion, kind, metadata, spec, status'}
        - {rule: '!self.metadata.name.matches(''[.]part-[0-9a-f]{12}-[0-9]+$'')', message: names that end like this are reserved
            for parts of Reports}
