# Values for Dagster's own Helm chart, whose version must be that of `dagster` in requirements.lock.
# Change the lines marked "yours". docs/scaling.md says how to install it.

global:
  postgresqlSecretName: crawl-secrets
generatePostgresqlPasswordSecret: false
generateCeleryConfigSecret: false

# The ledger's database, which keeps Dagster's history too.
postgresql:
  enabled: false
  postgresqlHost: db.example.com # yours
  postgresqlUsername: crawl
  postgresqlDatabase: crawl
  postgresqlParams:
    sslmode: require
    # Where `crawl` commands look for the history. Otherwise it would go into the ledger's schema.
    options: -c search_path=dagster

# The chart passes this deployment's image, variables, volumes and resources on to each run's pod.
dagster-user-deployments:
  deployments:
    - name: crawl-assets
      image:
        repository: registry.example.com/crawl-assets # yours
        tag: latest # yours
        pullPolicy: Always
      # Unlike with dagsterApiGrpcArgs, the UI's Reload then finds the jobs that were applied since.
      codeServerArgs: [--module-name, crawl_assets.defs.definitions]
      port: 3030
      env:
        CRAWL_LEDGER_URL: postgresql://crawl@db.example.com/crawl?sslmode=require # yours
        CRAWL_LAKE_URL: s3://my-bucket/lake # yours
        AWS_DEFAULT_REGION: eu-west-1 # yours
        # How many runs, and so pods, share each crawl.
        CRAWL_GROUPS: "4"
        CRAWL_LEDGER_PASSWORD_FILE: /secrets/postgresql-password
        CRAWL_SECRET_KEY_FILE: /secrets/secret_key
        AWS_SHARED_CREDENTIALS_FILE: /secrets/aws_credentials
      volumes:
        - {name: secrets, secret: {secretName: crawl-secrets}}
      volumeMounts:
        - {name: secrets, mountPath: /secrets, readOnly: true}
      resources:
        requests: {cpu: "1", memory: 2Gi}
      securityContext: &unprivileged
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      securityContext: *unprivileged
      runK8sConfig:
        jobSpecConfig: {ttlSecondsAfterFinished: 3600}

dagsterDaemon:
  runCoordinator:
    config:
      queuedRunCoordinator:
        # Keep it above CRAWL_GROUPS times the number of crawls that run at once.
        maxConcurrentRuns: 128
        dequeueIntervalSeconds: 1
  # Fails the run of a pod that has gone or never starts. It sets no limit on a run's length.
  runMonitoring:
    enabled: true
    pollIntervalSeconds: 30
  # The sensor `due_work` launches again whatever the ledger says is still due.
  runRetries:
    enabled: false
  # `due_work` waits inside its tick for new work, and must not hold up the other sensors.
  sensors:
    useThreads: true
    numWorkers: 4

# The sensors tick every few seconds.
retention:
  enabled: true
  sensor:
    purgeAfterDays: {skipped: 1, failure: 30, success: 30, started: -1}

telemetry:
  enabled: false
