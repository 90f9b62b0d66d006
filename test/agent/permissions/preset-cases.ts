/** Model-labelled commands. They are only judged, and must never be run. */
const lines = ({ raw }: TemplateStringsArray) => (raw[0] ?? "").split("\n").filter(Boolean);

export const INSPECT = [
  ..."kubectl helm docker gh aws systemd host".split(" "),
  "http(http://127.0.0.1:8080/**)",
  "http(https://*.example.com/api/**)",
  "http(https://status.example.org/health)",
  "http(https://status.example.org/*.json)",
];

export const LOOKS = lines`
kubectl get deploy,sts,ds -A
kubectl --namespace=shop get pods -l app=web --field-selector status.phase!=Running
kubectl get -n shop pod/external-secrets-7d9 -oyaml
kubectl get pods external-secrets-7d9 -o=json | jq .status
kubectl -o wide get nodes --show-labels
kubectl get pods -o jsonpath={.items[*].metadata.name}
kubectl get pods -o custom-columns=NAME:.metadata.name --no-headers | sort | head -5
kubectl get events --sort-by=.lastTimestamp -n shop 2>&1 | tail -20
kubectl get --raw /readyz
kubectl events --for pod/web-0 --types=Warning
kubectl logs web-0 -c app -p --tail=-1 --timestamps
kubectl logs -l app=web --all-containers=true --prefix --since 10m
kubectl rollout -n shop status deploy/web --timeout=30s
kubectl rollout status deploy/web --watch=false
kubectl top nodes; kubectl top pod -A --sort-by=memory
kubectl auth can-i get secrets
kubectl config current-context && kubectl version --client
kubectl explain pod.spec
helm -n shop history web --max 5
helm ls -A -o json
helm status web
docker ps --filter status=exited --format '{{.Names}} {{.Status}}'
docker container logs -t --since=30m web
docker stats --no-stream
docker inspect -f '{{.State.Health.Status}} {{.Config.Image}}' web
docker inspect web --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}'
docker inspect --format='{{json .State}}' web
docker events --since 1h --until 0s
docker system df -v
docker top web
docker compose -p shop logs --tail 50 web
docker compose ps
gh pr view 41 -R acme/shop --json title,mergedAt --jq .title
gh -R acme/shop run list -w deploy.yml -L 5
gh pr diff https://github.com/acme/shop/pull/41 --name-only
gh pr checks fix/timeouts
gh release list
gh search prs --merged --repo acme/shop timeout
gh api repos/acme/shop/commits?per_page=5
gh api -X GET 'repos/{owner}/{repo}/deployments' -f environment=prod --paginate
aws sts get-caller-identity
aws --region us-east-1 ecs describe-services --cluster shop --services web worker --output table
aws ec2 describe-instances --filters Name=tag:app,Values=web --query 'Reservations[].Instances[].State'
aws logs tail /ecs/web --since 1h
aws logs filter-log-events --log-group-name /ecs/web --filter-pattern ERROR --start-time 1700000000000
aws cloudwatch describe-alarms --state-value ALARM --no-cli-pager
aws s3 ls s3://shop-backups/ --recursive
aws sqs get-queue-attributes --queue-url https://sqs.us-east-1.amazonaws.com/123456789012/jobs --attribute-names All
aws lambda list-functions --query 'Functions[].[FunctionName, LastModified]'
aws ecs describe-task-definition --task-definition web --query 'taskDefinition.containerDefinitions[].image'
systemctl --failed
systemctl --no-pager -l status nginx.service -n 50
systemctl list-units --type=service --state=running
systemctl show nginx -p ActiveState,NRestarts
journalctl -xeu nginx --no-pager
journalctl -b -1 -p err -n 200 -o short-iso
journalctl --since -1h _PID=412
df -hT /var
free -h && uptime -p
ps aux --sort=-%mem | head
ps -ef | grep '[n]ginx'
ps -eo pid,etime,rss,args --sort -rss
ps axo pid,stat,comm
ps -u deploy -f
ps -C node -o pid,args
top -bn1 | head -20
vmstat 1 5
iostat -xz 1 3
ss -tlnp
ss -tan state established
ss -tn '( dport = :5432 or dst 10.0.0.0/8 )'
netstat -tulpn
ip -br addr
ip route get 10.0.0.1
lsof -nP -i :8080
dmesg -T --level=err,warn
pgrep -af nginx
lsblk -f; lscpu; hostname -f; who; last -n 5; timedatectl
curl -fsS -m 5 http://127.0.0.1:8080/ready
curl -I 127.0.0.1:8080
curl -s http://127.0.0.1:8080/items?page=2 -H 'Accept: application/json' | jq length
curl -so /dev/null -w '%{http_code} %{time_total}\n' https://shop.example.com/api/cart
curl -sG http://127.0.0.1:8080/api/v1/query --data-urlencode 'query=rate(errors{job="web"}[5m])'
curl -g 'http://127.0.0.1:8080/series?match[]=up'
curl -X GET --url https://status.example.org:443/health
curl https://status.example.org/summary.json
`;

export const ASKS = {
  "shows secrets": lines`
kubectl get Secrets.v1. -A
kubectl -n shop describe secret/db
kubectl get pod/web secret/db -o yaml
kubectl get -o yaml pods,secret
kubectl get ſecrets
kubectl get --raw /api/v1/secrets
kubectl get --raw /healthz/../api/v1/secrets
kubectl get pods -v=9
kubectl config view
kubectl cluster-info dump
kubectl create token default
helm get manifest web
helm status web -o=json
helm status web --debug
docker inspect -f '{{json .}}' web
docker inspect -f '{{.Config}}' web
docker inspect -f '{{.State}}{{index $ "Config"}}' web
docker inspect -f '{{.State}}' --format json web
docker inspect -f '{{printf "}}%v" .Config.Env}}' web
docker inspect -f '{{.Config.Env}}' web
docker top web eww
docker history web
docker compose config
gh auth status --show-token
gh pr list --json title --jq env.GH_TOKEN
gh api user -q '$ENV'
gh api repos/acme/shop/hooks
gh api repos/acme/shop/pulls/../actions/variables
gh variable list
aws ssm get-parameter --name db --with-decryption
aws ecr get-login-password
aws eks get-token --cluster-name shop
aws lambda get-function-configuration --function-name web
aws lambda list-functions --query Functions
aws lambda list-functions --query 'Functions[].[FunctionName,Environment]'
aws ec2 describe-instance-attribute --instance-id i-1 --attribute userData
aws logs get-log-events --log-group-name web --unmask
aws sts get-caller-identity --debug
systemctl show nginx
systemctl show nginx -p Id,Environment
systemctl cat nginx
systemctl show-environment
ps auxe
ps -ex
ps -ef -o args
ps -u axe
ps -eo environ
`,
  "reads or writes a local file": lines`
kubectl get -f pod.yaml
kubectl get pods -o go-template-file=/etc/passwd
kubectl get pods -o jsonpath-file --template /etc/passwd
kubectl get pods --profile=cpu
kubectl get pods --cache-dir=.
kubectl get pods > pods.txt
kubectl get pods | tee pods.txt
kubectl get pods; cat /etc/passwd
kubectl get *
kubectl cp web:/etc/passwd .
helm template .
docker compose -f other.yaml ps
docker save web
gh run download 7
gh api -X GET search/code -F q=@notes.txt
aws ec2 describe-instances --filters file://notes.txt
aws ec2 describe-instances --filters Name@=notes.txt
aws ec2 describe-instances --cli-input-json x
aws s3api get-object --bucket b --key k out
journalctl --cursor-file=here
journalctl -D /tmp
journalctl /usr/bin/bash
dmesg -F /etc/shadow
ss -D out
last -f /etc/shadow
who /etc/shadow
curl -sO http://127.0.0.1:8080/run.sh
curl -K notes.txt http://127.0.0.1:8080/
curl -H @notes.txt http://127.0.0.1:8080/
curl -w @notes.txt http://127.0.0.1:8080/
curl -w '%output{x}hi' http://127.0.0.1:8080/
curl -G --data-urlencode q@notes.txt http://127.0.0.1:8080/
curl -G -d @notes.txt http://127.0.0.1:8080/
curl -c jar http://127.0.0.1:8080/
curl http://127.0.0.1:8080/ file:///etc/passwd
`,
  "changes the identity or the server": lines`
kubectl get pods --context prod
kubectl --as=admin get pods
kubectl get pods -As http://127.0.0.1:9
kubectl get pods --insecure-skip-tls-verify
KUBECONFIG=notes.txt kubectl get pods
sudo journalctl -u nginx
helm list --kube-context prod
docker --context prod ps
gh pr list -R other.example/acme/shop
gh pr view https://other.example/acme/shop/pull/1
gh repo view other.example/acme/shop
gh api https://other.example/repos/a/b
gh api user --hostname other.example
aws s3 ls --profile admin
aws s3 ls --endpoint http://127.0.0.1:9
aws s3 ls --region other.example/
aws ecs list-tasks --cluster http://127.0.0.1:9/
systemctl -H other status
journalctl -M other
ss dst text.other.example
lsof -i @text.other.example
lsof -i@text.other.example
curl -L http://127.0.0.1:8080/
curl -k https://shop.example.com/api/
curl -u admin:x http://127.0.0.1:8080/
curl -H 'Host: admin' http://127.0.0.1:8080/
curl -x http://127.0.0.1:9 http://127.0.0.1:8080/
curl --unix-socket x.sock http://127.0.0.1:8080/
curl --connect-to ::127.0.0.1:9 http://127.0.0.1:8080/
`,
  "leaves the listed URLs": lines`
curl http://127.0.0.1:80801/
curl http://127.0.0.1:8080.other.example/
curl http://user@127.0.0.1:8080/
curl 'http://127.0.0.1:8080\@other.example/'
curl https://127.0.0.1:8080/
curl http://127.0.0.1:8080/ --url http://127.0.0.1:9/
curl https://other.example/.example.com/api/x
curl https://badexample.com/api/x
curl https://shop.example.com/api/../admin
curl https://shop.example.com/api/%2E%2e/admin
curl 'https://shop.example.com/api/..;/admin'
curl https://shop.example.com/api/..%2fadmin
curl 'https://shop.example.com/api/{.}./admin'
curl 'http://127.0.0.1:8080/[1-99999]'
curl 'https://status.example.org/health?reset=1'
curl -G -d reset=1 https://status.example.org/health
curl 'https://status.example.org/reset?.json'
curl ftp.example.com/api/x
`,
  "changes or runs something": lines`
kubectl -A get delete pod web
kubectl -An delete get pod web
kubectl -n get delete pod web
kubectl 'rollout history' deploy/web
kubectl rollout restart deploy/web
kubectl rollout undo deploy/web
kubectl config use-context prod
kubectl auth reconcile
kubectl get pods $(touch x)
kubectl get $KIND
kubectl get pods -o name | xargs kubectl delete
./kubectl get pods
helm rollback web 3
helm repo update
docker exec web ls
docker system prune
docker compose -p shop down
gh pr merge 41
gh pr view 41 --web
gh workflow run deploy.yml
gh api repos/acme/shop/issues -f title=x
gh api graphql
gh api repos/acme/shop -H 'X-HTTP-Method-Override: DELETE'
aws ec2 terminate-instances --instance-ids i-1
aws sqs receive-message --queue-url x
aws s3 rm s3://shop-backups/a
systemctl -t status stop nginx
systemctl --now disable nginx
systemctl reboot
journalctl --rotate
hostname other
hostnamectl set-hostname other
timedatectl set-time 12:00
dmesg -Tc
ss -K dst 10.0.0.1
ip link set eth0 down
ip l s eth0 down
ip route flush all
ip netns exec x sh
mount -t tmpfs x /mnt
swapon /swapfile
curl -XPOST http://127.0.0.1:8080/
curl -d a=1 http://127.0.0.1:8080/
curl -T notes.txt http://127.0.0.1:8080/
curl 'http://127.0.0.1:8080/items/1?_method=DELETE'
`,
  "never ends": lines`
kubectl get pods -Aw
kubectl get pods --watch
kubectl logs web --follow=true
kubectl logs web --tail -f
kubectl rollout status deploy/web
kubectl rollout status deploy/web --timeout=0s
kubectl port-forward web 80
docker logs -tf web
docker stats
docker stats --no-stream=false
docker events
docker events --until 2999-01-01
gh run watch 7
gh pr checks 41 --watch
aws logs tail /ecs/web --follow
aws ec2 wait instance-running
journalctl -fu nginx
journalctl -n -f
free -s 1
top -b
vmstat 1
netstat -c
dmesg -w
lsof +r 1
watch df
`,
};
