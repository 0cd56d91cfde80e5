openapi: 3.0.3
info:
  title: muster
  version: "1"
  description: |
    The operators' API of muster. The routes that booting instances call are described in docs/boot-routes.md.
    A check-in there may carry `problem`: why the instance's daemon does not run, in at most 400 printable characters.

    Every error is `application/problem+json` with a stable `code`. A 503 means "not yet": it carries
    `Retry-After`, and its `detail` says what is awaited.
security:
  - token: []
paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is up
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the service can answer, which needs a working store
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/NotYet"}
  /openapi.yaml:
    get:
      operationId: getDescription
      summary: This document
      security: []
      responses:
        "200":
          description: The description of the API.
          content:
            application/yaml: {}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics, in Prometheus's format
      description: A token that is limited to clusters gets only their metrics. docs/monitoring.md lists them.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/whoami:
    get:
      operationId: getCaller
      summary: The API token that asks
      responses:
        "200":
          description: The token, less its secret.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters:
    get:
      operationId: listClusters
      summary: List the clusters
      parameters:
        - $ref: "#/components/parameters/Limit"
      responses:
        "400": {$ref: "#/components/responses/Problem"}
        "200":
          description: Every cluster, in order of name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClusterList"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: getCluster
      summary: Read a cluster
      description: The parameters choose among the seats, which `members`, `newcomers` and `vacant_seats` list, and among the waiters. With none, all are listed.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - {name: offset, in: query, description: How many of the seats that match to pass over., schema: {type: integer, minimum: 0}}
        - {name: waiting_offset, in: query, description: The same for the waiters., schema: {type: integer, minimum: 0}}
        - {name: member, in: query, description: "Only the one with this name, index, instance id or address.", schema: {type: string}}
        - {name: state, in: query, description: Only the seats with a member in this state. A newcomer is `joining`., schema: {$ref: "#/components/schemas/MemberState"}}
        - {name: outdated, in: query, description: Only the members that are outdated., schema: {type: boolean}}
        - {name: zone, in: query, description: Only those in exactly this zone., schema: {type: string}}
        - {name: search, in: query, description: "Words, each of which must be part of its name, id, address, host name, zone, version, role or state, or of a waiter's reason.", schema: {type: string, maxLength: 200}}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    put:
      operationId: applyCluster
      summary: Declare a cluster, or change its spec
      description: Never touches the roster, and never changes user_data. Applying the same spec again changes nothing.
      parameters:
        - name: dry_run
          in: query
          description: Check the spec and answer as if it had been applied, but store nothing.
          schema: {type: boolean}
        - name: If-Match
          in: header
          description: Apply only if the cluster still has this ETag.
          schema: {type: string}
          x-go-type-skip-optional-pointer: false
        - $ref: "#/components/parameters/Limit"
      requestBody:
        required: true
        description: The spec, as YAML or JSON whatever the content type says. At most 4 MiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Spec"}
          application/yaml: {}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "201": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "412": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    delete:
      operationId: deleteCluster
      summary: Forget a cluster
      description: Refused while other clusters depend on it, or while members are alive and `force` is not set. It is held for up to 50 s, until the members have missed three check-ins. It stops no machine.
      parameters:
        - $ref: "#/components/parameters/Force"
        - $ref: "#/components/parameters/Wait"
      responses:
        "204": {description: The cluster is deleted.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/revisions:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: listRevisions
      summary: How the spec came to be as it is
      responses:
        "200":
          description: Up to the last 10 revisions, the oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RevisionList"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/doctor:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: examineCluster
      summary: Check reach, TLS, versions and the public URL, from the service's side
      description: It changes nothing, and dials only the members and the public URL.
      responses:
        "200":
          description: What was found, faults included.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Examination"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/user-data:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: getUserData
      summary: The user_data of every instance of the cluster
      parameters:
        - name: format
          in: query
          schema: {$ref: "#/components/schemas/UserDataFormat"}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
  /v1/clusters/{name}/ready:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: getReady
      summary: Wait for a cluster
      description: The answer rests on probes that began after the request came.
      parameters:
        - name: need
          in: query
          schema: {$ref: "#/components/schemas/Need"}
        - name: instances
          in: query
          description: Instance ids or addresses, separated by commas, each of which must be a healthy member too.
          schema: {type: string}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/events:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: listEvents
      summary: What happened to a cluster
      parameters:
        - name: after
          in: query
          description: Only events with a higher sequence number.
          schema: {type: integer, format: int64, minimum: 0}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200":
          description: Up to the last 1,000 events, the oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventList"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/members/{member}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - $ref: "#/components/parameters/Member"
    delete:
      operationId: retireMember
      summary: Retire a member
      description: Moves leadership away, removes the member and turns its instance away for good. Refused where that would cost quorum.
      responses:
        "202": {description: "The member is marked as retiring, and was not yet removed after 20 s. muster goes on by itself; do not ask again."}
        "204": {description: The member is retired.}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/members/{member}/cloud-config:
    parameters:
      - $ref: "#/components/parameters/Name"
      - $ref: "#/components/parameters/Member"
    get:
      operationId: getMemberConfig
      summary: The config that a member would get if it asked now
      description: It changes nothing. Secrets and the boot token are masked. 409 where the config cannot be rendered.
      parameters:
        - $ref: "#/components/parameters/Format"
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/keys/diff:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: diffKeys
      summary: How the cluster's own keys differ from the spec's `keys`
      responses:
        "200":
          description: The differences, in the order in which a sync would mend them.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyDrift"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/keys/sync:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: syncKeys
      summary: Make the cluster's own keys what the spec declares
      responses:
        "200":
          description: The differences that were found and mended.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyDrift"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/keys/import:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: importKeys
      summary: A live prefix, as a block for the spec's `keys`
      parameters:
        - name: prefix
          in: query
          required: true
          schema: {type: string}
      responses:
        "200":
          description: The block.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyBlock"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/leases:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: takeLease
      summary: Get permission to take a member down
      description: Asking again with the same member, reason and holder returns the lease that is out.
      parameters:
        - $ref: "#/components/parameters/Wait"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LeaseRequest"}
      responses:
        "201":
          description: The lease is granted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Lease"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/leases/{member}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - $ref: "#/components/parameters/Member"
    delete:
      operationId: releaseLease
      summary: End a member's lease
      responses:
        "204": {description: The member has no lease.}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/reset:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: resetCluster
      summary: End the formation, so that the next instances found an empty cluster
      description: Refused while members are alive and `force` is not set. It is held for up to 50 s, until the members have missed three check-ins.
      parameters:
        - $ref: "#/components/parameters/Force"
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/snapshots:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: listSnapshots
      summary: List a cluster's snapshots
      responses:
        "200":
          description: The snapshots, the oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SnapshotList"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    post:
      operationId: takeSnapshot
      summary: Take a snapshot now
      parameters:
        - name: member
          in: query
          description: The member to take it from. Without quorum one must be named, and it may lack the last writes.
          schema: {type: string}
      responses:
        "201":
          description: The snapshot, verified and on disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Snapshot"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/snapshots/{id}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - name: id
        in: path
        required: true
        schema: {type: string}
    get:
      operationId: getSnapshot
      summary: Download a snapshot
      responses:
        "200":
          description: The file, in the daemon's own format.
          content:
            application/octet-stream: {}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/snapshot-uploads:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: uploadSnapshot
      summary: Store a snapshot that was taken elsewhere
      requestBody:
        required: true
        description: The file, in the daemon's own format or as a gzip of that; for etcd also a member's own member/snap/db. At most 64 GiB.
        content:
          application/octet-stream: {}
      responses:
        "201":
          description: The snapshot, verified and on disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Snapshot"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/restore:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: restoreCluster
      summary: End the formation, so that the next instance founds one from a snapshot
      description: Refused while the cluster has quorum, or muster cannot tell. It is held for up to 50 s, until the members have missed three check-ins. A damaged snapshot is refused before anything changes.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RestoreRequest"}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/update:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: updateMembers
      summary: Bring the running members to the present spec, one at a time
      parameters:
        - {name: dry_run, in: query, description: Only say how each member differs., schema: {type: boolean}}
        - $ref: "#/components/parameters/AllowQuorumLoss"
      responses:
        "200":
          description: What an update would do.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UpdatePlan"}
        "202": {$ref: "#/components/responses/Operation"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    delete:
      operationId: cancelUpdate
      summary: Cancel the operation, if it is an update
      responses:
        "204": {description: No further member is updated.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/defragment:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: defragment
      summary: Give etcd's free space back, one member at a time, and clear NOSPACE
      parameters:
        - {name: compact, in: query, description: "Drop every key's history first, as is always done under NOSPACE.", schema: {type: boolean}}
        - $ref: "#/components/parameters/AllowQuorumLoss"
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/ca-rotation:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: rotateAuthority
      summary: Replace the cluster's CA
      description: The operation pauses once the members trust both CAs, so that clients can be given new credentials.
      parameters:
        - {name: continue, in: query, description: "Go on from the pause: reissue, and drop the old CA.", schema: {type: boolean}}
        - $ref: "#/components/parameters/AllowQuorumLoss"
      requestBody:
        description: Your own next CA. Without one, muster makes it.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Authority"}
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
        "413": {$ref: "#/components/responses/Problem"}
  /v1/clusters/{name}/members/{member}/rebuild:
    parameters:
      - $ref: "#/components/parameters/Name"
      - $ref: "#/components/parameters/Member"
    post:
      operationId: rebuildMember
      summary: Have a member set its data aside, and join again on the same machine
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/recover:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: recoverCluster
      summary: After quorum is lost for good, start again from the survivors' newest data
      description: Refused while the cluster has quorum, or muster cannot tell. It is held for up to 50 s, until each member has checked in or missed three check-ins.
      parameters:
        - {name: dry_run, in: query, description: Only say what it would do. It needs no body., schema: {type: boolean}}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RecoverRequest"}
      responses:
        "200":
          description: What a recovery would do.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Recovery"}
        "202":
          description: The same, with the operation that has begun.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Recovery"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
        "413": {$ref: "#/components/responses/Problem"}
  /v1/clusters/{name}/operation:
    parameters:
      - $ref: "#/components/parameters/Name"
    delete:
      operationId: cancelOperation
      summary: Cancel the operation that is under way
      description: A member that is out of service is brought back first. An operation that is over is no longer shown.
      responses:
        "204": {description: It ends as soon as that is safe.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/endpoints:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: getEndpoints
      summary: Where clients find the healthy members
      responses:
        "200":
          description: The endpoints, in order of index.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Endpoints"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/targets:
    get:
      operationId: listTargets
      summary: Every member, in Prometheus's http_sd format
      parameters:
        - {name: cluster, in: query, description: Only this cluster's., schema: {type: string}}
        - {name: port, in: query, description: "Another port than the daemon's or the check's, such as an exporter's.", schema: {type: integer, minimum: 1, maximum: 65535}}
      responses:
        "200":
          description: One entry for each member, healthy or not.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Target"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/key-rotation:
    post:
      operationId: rotateKey
      summary: Encrypt the store under the service's next key
      description: The service reads that key itself, from its key file's name with `.next` added, or from MUSTER_NEXT_KEY.
      responses:
        "204": {description: Every record is under the next key.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/render:
    post:
      operationId: renderSpec
      summary: Check a spec, and render it for a made-up instance
      description: It reads and changes no cluster. Secrets and the boot token are masked.
      parameters:
        - name: index
          in: query
          description: The seat to render for, below `max_size`.
          schema: {type: integer, minimum: 0, default: 0}
        - name: state
          in: query
          description: By default `new` for a founder's index, else `existing`.
          schema: {$ref: "#/components/schemas/State"}
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        description: The spec, as YAML or JSON whatever the content type says. At most 4 MiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Spec"}
          application/yaml: {}
      responses:
        "200":
          description: The config.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Rendered"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
  /v1/clusters/{name}/approvals/{instance}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - name: instance
        in: path
        required: true
        description: A waiting instance's address or id.
        schema: {type: string}
    post:
      operationId: approveInstance
      summary: "Let a waiting instance have a seat, under `admission: manual`"
      responses:
        "200":
          description: The instance that was approved.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Waiter"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "429": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/annotations:
    parameters:
      - $ref: "#/components/parameters/Name"
    get:
      operationId: getAnnotations
      summary: Read what clients have noted on a cluster
      responses:
        "200": {$ref: "#/components/responses/Annotations"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    patch:
      operationId: annotate
      summary: Set some annotations, and remove those whose value is empty
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Annotations"}
      responses:
        "200": {$ref: "#/components/responses/Annotations"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/credentials:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: issueCredentials
      summary: "Issue a client certificate, under `tls: managed`"
      parameters:
        - name: user
          in: query
          description: The certificate's common name, which etcd takes for the user.
          schema: {type: string, default: root}
        - name: lifetime
          in: query
          description: By default 720h, and with `access` 1h.
          schema: {type: string}
        - {name: access, in: query, description: "Only this access to keys, in place of full power. It excludes `user`.", schema: {$ref: "#/components/schemas/Access"}}
        - {name: prefix, in: query, description: "With `access`: only the keys that begin with this.", schema: {type: string}}
        - {name: enable_auth, in: query, description: "With `access`: turn on etcd's user auth if it is off.", schema: {type: boolean}}
      responses:
        "201":
          description: The certificate and its key, which muster does not keep.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Credentials"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/ca-export:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: exportAuthority
      summary: Export the cluster's CA with its key
      description: The only route that gives out a stored key. It leaves an event.
      responses:
        "200":
          description: The values for the spec's `certificates`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Authority"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/boot-tokens:
    parameters:
      - $ref: "#/components/parameters/Name"
    post:
      operationId: rotateBootToken
      summary: Make another boot token the current one
      description: This changes user_data. The token before stays valid until it is revoked.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BootTokenRequest"}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/clusters/{name}/boot-tokens/{id}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - name: id
        in: path
        required: true
        schema: {type: string}
    delete:
      operationId: revokeBootToken
      summary: End an older boot token
      description: Refused while instances carry it, unless `force` is set.
      parameters:
        - $ref: "#/components/parameters/Force"
      responses:
        "204": {description: The token is revoked.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: List the API tokens
      responses:
        "200":
          description: Every token but the server's own, in order of name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TokenList"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
    post:
      operationId: createToken
      summary: Make an API token
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TokenRequest"}
      responses:
        "201":
          description: The token, with its secret, which is shown only here.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/tokens/{token}:
    parameters:
      - name: token
        in: path
        required: true
        description: The token's name.
        schema: {type: string}
    delete:
      operationId: revokeToken
      summary: End an API token
      responses:
        "204": {description: The token is revoked.}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/backup:
    get:
      operationId: getBackup
      summary: A backup of the service's own store, as of one moment
      description: Its records stay encrypted under the store's key, which is not in it. It needs an admin token that reaches every cluster.
      responses:
        "200":
          description: The file that `muster restore-backup` takes.
          content:
            application/octet-stream: {}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
  /v1/events:
    get:
      operationId: listServiceEvents
      summary: What happened to the service as a whole, such as a token made or a cluster deleted
      responses:
        "200":
          description: Up to the last 1,000 events, the oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventList"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/NotYet"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Name:
      name: name
      in: path
      required: true
      schema: {type: string}
    Member:
      name: member
      in: path
      required: true
      description: A seat's name or index, or its instance's id or address.
      schema: {type: string}
    Format:
      name: format
      in: query
      description: By default the one that the spec's templates are written for.
      schema: {$ref: "#/components/schemas/ConfigFormat"}
    Limit:
      name: limit
      in: query
      description: At most this many seats, waiters, and carriers of each boot token. 0 gives a summary, with `counts`. Without it all are listed.
      schema: {type: integer, minimum: 0}
      x-go-type-skip-optional-pointer: false
    Force:
      name: force
      in: query
      description: Go ahead although members are alive.
      schema: {type: boolean}
    AllowQuorumLoss:
      name: allow_quorum_loss
      in: query
      description: Go ahead in a cluster of fewer than three voters, which stops serving meanwhile.
      schema: {type: boolean}
    Wait:
      name: wait
      in: query
      description: For how many seconds to hold the request for what it awaits.
      schema: {type: integer, minimum: 0, maximum: 55, default: 0}
  responses:
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    Cluster:
      description: The cluster.
      headers:
        ETag:
          description: The spec's revision, for `If-Match`.
          required: true
          schema: {type: string}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Cluster"}
    Operation:
      description: The operation has begun, or was under way already. The cluster's `operation` shows how it goes.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Operation"}
    Annotations:
      description: All of the cluster's annotations.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Annotations"}
    Problem:
      description: The request was refused, and changed nothing.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    NotYet:
      description: Not yet. Ask again.
      headers:
        Retry-After:
          required: true
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Spec:
      type: object
      description: A cluster's spec; docs/spec.md lists its fields. It is served with its defaults filled in, and `(secret)` for each secret. Applied again, that keeps the stored value.
      required: [name, kind, size]
      properties:
        name: {type: string}
        kind: {type: string}
        size: {type: integer}
      additionalProperties: true
      x-go-type: json.RawMessage
    Annotations:
      type: object
      description: muster stores them and does not read them. The Terraform provider's begin with `terraform/`.
      additionalProperties: {type: string}
    RevisionList:
      type: object
      additionalProperties: false
      required: [revisions]
      properties:
        revisions:
          type: array
          items: {$ref: "#/components/schemas/Revision"}
    Revision:
      type: object
      additionalProperties: false
      required: [number, time]
      properties:
        number: {type: integer}
        time: {type: string, format: date-time}
        token: {type: string, description: The name of the API token that made it.}
        spec: {type: string, description: "YAML, with secrets masked and no boot token. Absent where it is larger than 128 KiB."}
        diff:
          type: string
          description: A unified diff from the revision before. Empty where only the boot token changed, and absent where either spec is not kept.
          x-go-type-skip-optional-pointer: false
    Examination:
      type: object
      additionalProperties: false
      required: [version, findings]
      properties:
        version: {type: string, description: The server's own.}
        findings:
          type: array
          items: {$ref: "#/components/schemas/Finding"}
    Finding:
      type: object
      additionalProperties: false
      required: [check, verdict, detail]
      properties:
        check: {type: string, description: "What was checked. docs/health.md lists them."}
        verdict: {$ref: "#/components/schemas/Verdict"}
        member: {type: string}
        detail: {type: string}
        mend: {type: string, description: What to do about a warning or a fault.}
    Verdict:
      type: string
      enum: [ok, warning, fault]
    UserDataFormat:
      type: string
      enum: [stub, stub-v2, include, ignition]
      default: stub
    ConfigFormat:
      type: string
      enum: [cloud-config, ignition]
    State:
      type: string
      enum: [new, existing]
    Rendered:
      type: object
      additionalProperties: false
      required: [format, config]
      properties:
        format: {$ref: "#/components/schemas/ConfigFormat"}
        config: {type: string}
        warnings:
          type: array
          items: {type: string}
    Diff:
      type: object
      description: Only in the answer to a dry run. Unified diffs from the spec in force, with secrets masked; empty where nothing changes.
      additionalProperties: false
      required: [spec, rendered]
      x-go-type-skip-optional-pointer: false
      properties:
        spec: {type: string}
        rendered: {type: string, description: "Of a founder's config, and of a joiner's where other lines change in it."}
    Need:
      type: string
      description: "`healthy` is the phase `healthy`: `size` healthy members, none that is down, and no fault. For a group, `quorum` is as many healthy members as it had founders."
      enum: [healthy, quorum]
      default: healthy
    ClusterList:
      type: object
      additionalProperties: false
      required: [clusters]
      properties:
        clusters:
          type: array
          items: {$ref: "#/components/schemas/Cluster"}
    Cluster:
      type: object
      additionalProperties: false
      required: [name, spec, revision, formation, phase, reason, counts, members, newcomers, vacant_seats, waiting, leases, boot_tokens]
      properties:
        name: {type: string}
        spec: {$ref: "#/components/schemas/Spec"}
        revision: {type: integer, description: Counts the applies that changed the spec.}
        formation: {type: integer, description: Counts the cluster's lives.}
        cluster_id: {type: string, description: "The daemon's own ID for the cluster, once it has had quorum."}
        last_snapshot: {type: string, format: date-time, description: When the newest verified snapshot was taken.}
        phase: {$ref: "#/components/schemas/Phase"}
        reason: {type: string}
        leader: {type: string, description: The name of the member that leads.}
        counts: {$ref: "#/components/schemas/Counts"}
        operation: {$ref: "#/components/schemas/Operation"}
        published: {type: array, items: {$ref: "#/components/schemas/Published"}, description: "One for each of the spec's `publishes`, never with its value."}
        dependencies: {type: array, items: {$ref: "#/components/schemas/Dependency"}, description: One for each of the spec's `depends_on`.}
        failure_tolerance:
          type: integer
          description: How many more voters can fail before quorum is lost, by the cluster's own member list. Absent for a group, and until the cluster has formed.
          x-go-type-skip-optional-pointer: false
        findings:
          type: array
          description: What is wrong, and how to mend it. A fault keeps the cluster from being healthy; a warning does not.
          items: {$ref: "#/components/schemas/Finding"}
        members:
          type: array
          items: {$ref: "#/components/schemas/ClusterMember"}
        newcomers:
          type: array
          description: Instances that have a seat and are not yet admitted.
          items: {$ref: "#/components/schemas/Newcomer"}
        vacant_seats:
          type: array
          items: {$ref: "#/components/schemas/VacantSeat"}
        waiting:
          type: array
          description: In order of arrival.
          items: {$ref: "#/components/schemas/Waiter"}
        leases:
          type: array
          items: {$ref: "#/components/schemas/Lease"}
        keys:
          type: array
          description: One entry for each block of the spec's `keys`.
          items: {$ref: "#/components/schemas/KeyPrefix"}
        boot_tokens:
          type: array
          description: The boot tokens that are valid, the current one last.
          items: {$ref: "#/components/schemas/BootToken"}
        changed:
          type: boolean
          description: Only in the answer to an apply. Whether the spec differs from the one before.
          x-go-type-skip-optional-pointer: false
        warnings:
          type: array
          description: Only in the answer to an apply or a restore. What is allowed but probably unwise.
          items: {type: string}
        diff: {$ref: "#/components/schemas/Diff"}
    OperationKind:
      type: string
      enum: [update, defragment, ca-rotation, rebuild, recover]
    OperationState:
      type: string
      enum: [running, paused, done, failed, cancelled]
    Operation:
      type: object
      description: The one that is under way, or else the last.
      x-go-type-skip-optional-pointer: false
      additionalProperties: false
      required: [id, kind, state, done, total, reason, since]
      properties:
        id: {type: integer, format: int64, description: The sequence number of the event that began it.}
        kind: {$ref: "#/components/schemas/OperationKind"}
        state: {$ref: "#/components/schemas/OperationState"}
        member: {type: string, description: Whose turn it is.}
        done: {type: integer, description: How many members are through.}
        total: {type: integer}
        reason: {type: string, description: "What it waits for, or how it ended."}
        since: {type: string, format: date-time}
    UpdatePlan:
      type: object
      additionalProperties: false
      required: [revision, members]
      properties:
        revision: {type: integer}
        members: {type: array, items: {$ref: "#/components/schemas/MemberDifference"}, description: Those that differ from the spec.}
        notes: {type: array, items: {type: string}, description: What cannot be put back.}
    MemberDifference:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        revision: {type: integer}
        changes: {type: array, items: {type: string}}
        obstacle: {type: string, description: Why it can only be replaced.}
        diff: {type: string, description: "From its revision of the spec to the present one, while both are kept."}
    RecoverRequest:
      type: object
      additionalProperties: false
      required: [confirm]
      properties:
        confirm: {type: string, description: The cluster's name again.}
    Recovery:
      type: object
      additionalProperties: false
      required: [survivors, given_up, loss]
      properties:
        survivors: {type: array, items: {$ref: "#/components/schemas/Survivor"}, description: Empty where the recovery was under way already.}
        newest: {type: string, description: "The survivor that has applied most, as far as they say. Their copies decide."}
        given_up: {type: array, items: {type: string}}
        loss: {type: string, description: What may be lost.}
        operation: {$ref: "#/components/schemas/Operation"}
    Survivor:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        applied: {type: integer, format: uint64, description: The last entry of the log that it has applied.}
    Endpoints:
      type: object
      additionalProperties: false
      required: [endpoints]
      properties:
        endpoints: {type: array, items: {type: string}}
    Target:
      type: object
      additionalProperties: false
      required: [targets, labels]
      properties:
        targets: {type: array, items: {type: string}}
        labels: {type: object, additionalProperties: {type: string}}
    Published:
      type: object
      additionalProperties: false
      required: [name, awaited]
      properties:
        name: {type: string}
        awaited: {type: boolean, description: "Whether it is missing or has expired, so that newcomers wait."}
        by: {type: string, description: The member that last published it.}
        time: {type: string, format: date-time}
        expires: {type: string, format: date-time}
    Dependency:
      type: object
      additionalProperties: false
      required: [name, quorum, client]
      properties:
        name: {type: string}
        quorum: {type: boolean}
        client: {type: boolean, description: Whether its `clients` names this cluster.}
    Access:
      type: string
      enum: [read, write]
    Counts:
      type: object
      description: Of the whole cluster, whichever seats are listed. The five states add up to `members`.
      additionalProperties: false
      required: [members, healthy, joining, down, no_quorum, unknown, newcomers, waiting, outdated, seats_found, waiting_found]
      properties:
        members: {type: integer}
        healthy: {type: integer}
        joining: {type: integer}
        down: {type: integer}
        no_quorum: {type: integer}
        unknown: {type: integer}
        newcomers: {type: integer}
        waiting: {type: integer}
        outdated: {type: integer}
        seats_found: {type: integer, description: "The seats that match, before `offset` and `limit`."}
        waiting_found: {type: integer, description: The same for the waiters.}
    Phase:
      type: string
      enum: [gathering, forming, healthy, degraded, no-quorum]
    MemberState:
      type: string
      description: "`no-quorum` answers, and reaches no leader. `unknown` has yet to be probed, or in a group to check in."
      enum: [healthy, joining, down, no-quorum, unknown]
    Role:
      type: string
      enum: [voter, learner, member]
    ClusterMember:
      type: object
      additionalProperties: false
      required: [name, index, instance_id, address, role, healthy, state, state_since, leader, founder, since, outdated]
      properties:
        name: {type: string}
        index: {type: integer}
        instance_id: {type: string}
        address: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        healthy: {type: boolean}
        state: {$ref: "#/components/schemas/MemberState"}
        state_since: {type: string, format: date-time, description: "When it came into that state, or when this server began to watch it."}
        last_checkin: {type: string, format: date-time, description: Absent until this server has had one.}
        leader: {type: boolean}
        founder: {type: boolean}
        retiring: {type: boolean}
        adopted: {type: boolean, description: "Whether muster knows it only from the cluster's own list."}
        since: {type: string, format: date-time, description: When this instance became the seat's member.}
        member_id: {type: string, description: The daemon's own ID for the member.}
        version: {type: string}
        hostname: {type: string}
        zone: {type: string}
        revision: {type: integer, description: "The revision of the spec that it booted from or was updated to, where that is known."}
        boot_token_id: {type: string, description: The boot token that it last used.}
        certificate_expires: {type: string, format: date-time, description: "Under managed TLS, as it said at its last check-in."}
        outdated: {type: boolean, description: "Whether it would be set up otherwise if it booted now, or carries an older boot token. Where its scripts do not say what it has, whether it booted from an older revision."}
        changes: {type: array, items: {type: string}, description: "In what it differs: `settings`, `install`, `files`, `scripts`, or `machine` for what only a first boot sets up."}
    Newcomer:
      type: object
      additionalProperties: false
      required: [name, index, instance_id, address, since]
      properties:
        name: {type: string}
        index: {type: integer}
        instance_id: {type: string}
        address: {type: string}
        since: {type: string, format: date-time}
    VacantSeat:
      type: object
      additionalProperties: false
      required: [name, index]
      properties:
        name: {type: string}
        index: {type: integer}
    Waiter:
      type: object
      additionalProperties: false
      required: [instance_id, address, source, since, reason]
      properties:
        source: {type: string, description: Where its requests come from.}
        needs_approval: {type: boolean}
        instance_id: {type: string}
        address: {type: string}
        since: {type: string, format: date-time}
        reason: {type: string}
    KeyPrefix:
      type: object
      additionalProperties: false
      required: [prefix, written]
      properties:
        prefix: {type: string}
        written: {type: boolean, description: Whether the block as it is declared now has been written. Later drift does not show here.}
        reason: {type: string}
    KeyBlock:
      type: object
      required: [prefix, values]
      properties:
        prefix: {type: string}
        values: {type: object, description: "Each is text, or {base64: ...} where it is not UTF-8."}
        adopt: {type: boolean}
      x-go-type: json.RawMessage
    KeyAction:
      type: string
      description: An `extra` key is not declared, and stays because its block has no `prune`.
      enum: [create, update, delete, extra]
    KeyChange:
      type: object
      additionalProperties: false
      required: [key, action]
      properties:
        key: {type: string}
        action: {$ref: "#/components/schemas/KeyAction"}
        live: {type: string}
        declared: {type: string}
    KeyDrift:
      type: object
      additionalProperties: false
      required: [changes]
      properties:
        changes:
          type: array
          items: {$ref: "#/components/schemas/KeyChange"}
    LeaseReason:
      type: string
      enum: [reboot, replace]
    LeaseRequest:
      type: object
      additionalProperties: false
      required: [member, reason]
      properties:
        member: {type: string, description: "A seat's name or index, or its instance's id or address."}
        reason: {$ref: "#/components/schemas/LeaseReason"}
        holder: {type: string, maxLength: 200, description: "Who asks. Status shows it, and only the same holder gets the same lease again."}
        allow_quorum_loss: {type: boolean, description: Lets a member of a cluster with fewer than three voters reboot.}
    Lease:
      type: object
      additionalProperties: false
      required: [member, index, instance_id, reason, holder, since]
      properties:
        member: {type: string}
        index: {type: integer}
        instance_id: {type: string, description: The instance that had the seat when the lease was granted.}
        reason: {$ref: "#/components/schemas/LeaseReason"}
        holder: {type: string}
        since: {type: string, format: date-time}
    SnapshotList:
      type: object
      additionalProperties: false
      required: [snapshots]
      properties:
        snapshots:
          type: array
          items: {$ref: "#/components/schemas/Snapshot"}
        warnings: {type: array, items: {type: string}, description: Why the bucket's are not listed.}
    Snapshot:
      type: object
      additionalProperties: false
      required: [id, time, origin, size]
      properties:
        id: {type: string}
        time: {type: string, format: date-time, description: When it was taken or uploaded.}
        origin: {type: string, description: "`scheduled`, `manual`, `uploaded` or `salvaged`."}
        in_bucket: {type: boolean, description: Only in a list.}
        size: {type: integer, format: int64, description: In bytes.}
    RestoreRequest:
      type: object
      additionalProperties: false
      required: [snapshot, confirm]
      properties:
        snapshot: {type: string, description: A stored snapshot's id.}
        confirm: {type: string, description: The cluster's name again.}
        force: {type: boolean, description: Go ahead although members that muster cannot reach still check in or the snapshot is from a later version. It does not override a quorum that muster sees.}
    EventList:
      type: object
      additionalProperties: false
      required: [events]
      properties:
        events:
          type: array
          items: {$ref: "#/components/schemas/Event"}
        missed: {type: integer, format: int64, description: "How many events came after `after` and before the first of these. They are no longer kept, and the server's log has them."}
    Event:
      type: object
      additionalProperties: false
      required: [sequence, time, type, message]
      properties:
        sequence: {type: integer, format: int64}
        time: {type: string, format: date-time}
        type: {type: string}
        member: {type: string}
        message: {type: string}
        token: {type: string, description: "The name of the API token that caused it, if one did."}
    BootToken:
      type: object
      additionalProperties: false
      required: [id, current, carriers, carrier_count]
      properties:
        id: {type: string, description: The first 8 digits of the token's SHA-256.}
        current: {type: boolean}
        carriers:
          type: array
          description: The seats whose instances last used it.
          items: {type: string}
        carrier_count: {type: integer, description: "How many there are, where `limit` has cut the list."}
    BootTokenRequest:
      type: object
      additionalProperties: false
      properties:
        boot_token:
          type: string
          description: If absent, one is made.
          x-go-type-skip-optional-pointer: false
    Credentials:
      type: object
      additionalProperties: false
      required: [kind, ca, certificate, key, expires, endpoints]
      properties:
        kind: {type: string, description: "The cluster's kind."}
        ca: {type: string}
        certificate: {type: string}
        key: {type: string}
        token: {type: string, description: "With `access`, for Consul: the ACL token."}
        expires: {type: string, format: date-time}
        endpoints:
          type: array
          description: The members' client URLs, the healthy ones first.
          items: {type: string}
    Authority:
      type: object
      additionalProperties: false
      required: [ca, ca_key]
      properties:
        ca: {type: string}
        ca_key: {type: string}
    TokenRole:
      type: string
      enum: [read-only, admin]
    TokenRequest:
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/TokenRole"}
        clusters:
          type: array
          description: The only clusters that it reaches. They need not be declared yet.
          items: {type: string}
    Token:
      type: object
      additionalProperties: false
      required: [name, role, clusters, created]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/TokenRole"}
        clusters:
          type: array
          description: Empty for a token that reaches all.
          items: {type: string}
        created: {type: string, format: date-time}
        token: {type: string, description: The secret.}
    TokenList:
      type: object
      additionalProperties: false
      required: [tokens]
      properties:
        tokens:
          type: array
          items: {$ref: "#/components/schemas/Token"}
    Problem:
      type: object
      additionalProperties: false
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable. docs/api.md lists the codes.}
        detail: {type: string}
        field: {type: string, description: The field or parameter at fault.}
        line: {type: integer, description: Its line in the spec.}
