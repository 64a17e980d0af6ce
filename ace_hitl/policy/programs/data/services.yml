# Containers, clusters, clouds, databases, the network and the machine's packages.

_contacts: {like: _any, kind: outward, stake: ["contacts {0}", contacts another machine]}
_secrets: {like: _any, kind: credentials, stake: shows settings that may hold credentials}

curl:
  like: _contacts
  text: -X --request -A --user-agent -m --max-time --connect-timeout --retry -w --write-out -u --user
  options:
    -H --header -d --data --data-binary --data-raw --data-urlencode --json -F --form: mentions
    -o --output -D --dump-header -c --cookie-jar: overwrites
    -T --upload-file -K --config: reads
wget:
  like: _contacts
  options: {-O --output-document -o --output-file: overwrites, --post-file --body-file -i --input-file: reads}
http|https|xh|grpcurl|websocat|ping|dig|nslookup|host|traceroute|whois|nmap: {like: _contacts}

psql|pgcli|mysql|mariadb|mongosh|mongo|redis-cli|valkey-cli|clickhouse-client|sqlcmd:
  {like: _any, kind: outward, stake: runs commands on a database}
pg_dump|pg_dumpall|mysqldump|mongodump: {like: _any, kind: outward, stake: copies a database}
dropdb|dropuser|pg_restore: {like: _any, kind: destroys, stake: deletes or replaces a database's data}
sqlite3|duckdb: {like: _any, kind: runs_code, stake: ["runs commands on the database {0}", runs commands on a database], named: all}

_docker-list:
  kind: fetches
  stake: asks the container service
  style: equals
  flags: -a --all -q --quiet --no-trunc -s --size -l --latest --digests --no-stream --services
  text: -f --filter --format -n --last --status
  operands: text...
_docker-logs: {like: _docker-list, flags: -f --follow -t --timestamps --no-color --no-log-prefix, text: -n --tail --since --until}
_docker-run: {like: _any, kind: runs_code, stake: "runs a command in a container, which may reach this machine's files", named: all}
_docker-delete: {like: _any, kind: destroys, stake: "deletes containers, images or their data"}
docker|podman ps|images|version|info|stats|port: {like: _docker-list}
docker|podman container|image|volume|network|context ls|list: {like: _docker-list}
docker|podman system df: {like: _docker-list}
docker|podman logs: {like: _docker-logs}
docker|podman inspect|history: {like: _secrets}
docker|podman build:
  like: _build
  style: equals
  flags: -q --quiet --no-cache --pull --load --rm --check
  text: -t --tag --target --platform --progress --label
  options:
    -f --file: runs
    # With no value, it hands over a variable of the shell.
    --build-arg: '/(?!BUILDKIT_)\w+=[\w.-]*/'
    --push: {kind: outward, stake: publishes the image}
    --secret --ssh: {value: mentions, kind: credentials, stake: hands credentials to the build}
  operands: runs
  when: {'.*(@|\.git\b|github\.com).*': {kind: runs_code, stake: "takes code from {value}"}}
docker|podman buildx build: {like: docker build}
docker|podman run|exec|create: {like: _docker-run}
docker|podman pull: {like: _download}
docker|podman push: {like: _any, kind: outward, stake: ["publishes the image {0}", publishes an image]}
docker|podman login|logout: {like: _login}
docker|podman start|stop|restart|kill: {like: _any, kind: destroys, stake: ["starts or stops {operands}", starts or stops containers]}
docker|podman rm|rmi: {like: _docker-delete}
docker|podman container|image|volume|network|system|builder rm|prune: {like: _docker-delete}

_compose: {text: -p --project-name --profile, options: {-f --file: runs}}
_compose-up: {like: _any, stake: "starts or stops the project's containers, which may reach this machine's files"}
docker|podman compose: {like: _compose}
docker|podman compose ps|ls|images|version: {like: _docker-list}
docker|podman compose logs: {like: _docker-logs}
docker|podman compose build: {like: _build, flags: -q --quiet --no-cache --pull, text: --progress, operands: name...}
docker|podman compose config:
  kind: credentials
  stake: shows settings that may hold credentials
  options: {-q --quiet --services: {becomes: runs_project}}
docker|podman compose up|start|stop|restart|pull: {like: _compose-up}
docker|podman compose run|exec: {like: _docker-run}
docker|podman compose down|rm:
  like: _any
  kind: destroys
  stake: deletes the project's containers
  options: {-v --volumes: {kind: destroys, stake: deletes the project's containers and their data}}
docker-compose: {like: _compose}
docker-compose ps|ls|images|version: {like: _docker-list}
docker-compose logs: {like: _docker-logs}
docker-compose build: {like: docker compose build}
docker-compose config: {like: docker compose config}
docker-compose up|start|stop|restart|pull: {like: _compose-up}
docker-compose run|exec: {like: _docker-run}
docker-compose down|rm: {like: docker compose down}

kubectl:
  style: global equals
  text: -n --namespace --context --request-timeout
  options: {-s --server --kubeconfig: {value: mentions, kind: outward, stake: "contacts the cluster that {value} names"}}
kubectl get|describe|top|events|explain|version|api-resources|cluster-info:
  kind: fetches
  stake: reads from the cluster
  flags: -A --all-namespaces --show-labels --no-headers -w --watch --client --containers
  text: -l --selector --field-selector --sort-by
  options:
    -o --output: '/wide|name|json|yaml|(jsonpath|custom-columns)=.*/'
    --raw: {value: text, kind: credentials, stake: "reads {value}, which may hold credentials"}
  operands: text...
  when: {'(?i:.*secret.*|dump)': {kind: credentials, stake: shows the cluster's secrets}}
kubectl logs:
  kind: fetches
  stake: reads from the cluster
  flags: -f --follow -p --previous --timestamps --all-containers --prefix
  text: -c --container -l --selector --tail --since
  operands: text...
kubectl config current-context|get-contexts: {kind: reads}
kubectl config view: {like: _secrets}
kubectl config use-context|set|set-context|set-cluster|set-credentials|unset: {like: _settings}
kubectl apply|create|edit|patch|replace|scale|rollout|set|label|annotate|expose|run|cordon|uncordon|taint:
  {like: _any, kind: outward, stake: changes the cluster}
kubectl exec|debug|attach|cp|port-forward|proxy: {like: _any, kind: outward, stake: reaches into the cluster}
kubectl delete|drain: {like: _any, kind: destroys, stake: ["deletes {operands} from the cluster", deletes from the cluster]}

helm lint|template:
  like: _lint
  style: equals
  flags: --strict --debug --quiet
  text: -n --namespace --set --set-string -s --show-only
  options: {-f --values: runs}
  operands: runs...
helm list|ls|history: {kind: fetches, stake: reads from the cluster, flags: -a --all -A --all-namespaces, text: -n --namespace -o --output, operands: name}
helm get|status: {like: _secrets}
helm install|upgrade|rollback|push: {like: kubectl apply}
helm uninstall|delete: {like: kubectl delete}

terraform|tofu: {style: go, options: {-chdir=: folder}}
terraform|tofu fmt: {like: _format, style: go, flags: -check -diff -recursive -no-color, operands: edits...}
terraform|tofu validate: {like: _lint, style: go, flags: -json -no-color}
terraform|tofu version: {kind: reads}
terraform|tofu init|get: {like: _any, kind: runs_code, stake: downloads providers and modules}
terraform|tofu plan|refresh|test: {like: _any, kind: outward, stake: runs providers against the real infrastructure}
terraform|tofu apply|import|taint|force-unlock: {like: _any, kind: outward, stake: changes the real infrastructure}
terraform|tofu destroy: {like: _any, kind: destroys, stake: destroys the real infrastructure}
terraform|tofu output|show|state|console: {like: _any, kind: credentials, stake: "shows or changes the state, which may hold credentials"}

aws|gcloud|gsutil|az|doctl|fly|flyctl|heroku|vercel|netlify|wrangler|firebase|supabase|railway|pulumi|cdk|serverless|ansible|ansible-playbook:
  like: _any
  kind: outward
  stake: ["runs {0} {1} in a cloud account", acts on a cloud account]
  when:
    'rm|rb|destroy|delete(-[\w-]+)?|terminate-[\w-]+': {kind: destroys, stake: deletes from a cloud account}

brew list|ls|leaves|deps|config: {kind: reads, flags: --versions --formula --cask --tree --installed -1, operands: '/\w[\w@+-]*/...'}
brew info|search|outdated: {kind: fetches, stake: asks the package registry, flags: --formula --cask, text: --json=, operands: '/\w[\w@+-]*/...'}
brew install|reinstall|upgrade|update|uninstall|remove|tap|untap|link|unlink|cleanup|services|bundle: {like: _machine}
apt|apt-cache list|show|search|policy: {kind: reads, flags: --installed --upgradable, operands: name...}
apt|apt-get|dnf|yum|apk|snap install|add|update|upgrade|remove|del|purge|autoremove: {like: _machine}
