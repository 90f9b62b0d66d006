/** Each service's operations that only report and show no secret, and the options that those take. */
export const AWS_SERVICES: Record<string, { operations: string; options?: string }> = {
  sts: {
    operations: "get-caller-identity",
  },
  ec2: {
    operations: `describe-instances describe-instance-status describe-instance-types describe-volumes
      describe-volume-status describe-snapshots describe-images describe-security-groups
      describe-security-group-rules describe-subnets describe-vpcs describe-vpc-endpoints
      describe-vpc-peering-connections describe-route-tables describe-nat-gateways describe-internet-gateways
      describe-transit-gateways describe-network-interfaces describe-network-acls describe-addresses
      describe-availability-zones describe-regions describe-tags describe-launch-templates describe-flow-logs`,
    options: `--instance-ids= --include-all-instances --instance-types= --volume-ids= --owner-ids= --snapshot-ids=
      --image-ids= --owners= --include-deprecated --include-disabled --group-ids= --group-names=
      --security-group-rule-ids= --subnet-ids= --vpc-ids= --vpc-endpoint-ids= --vpc-peering-connection-ids=
      --route-table-ids= --nat-gateway-ids= --internet-gateway-ids= --transit-gateway-ids=
      --network-interface-ids= --network-acl-ids= --public-ips= --allocation-ids= --zone-names= --zone-ids=
      --all-availability-zones --region-names= --all-regions --launch-template-ids= --launch-template-names=
      --flow-log-ids=`,
  },
  autoscaling: {
    operations: `describe-auto-scaling-groups describe-auto-scaling-instances describe-scaling-activities
      describe-policies describe-instance-refreshes describe-scheduled-actions`,
    options: `--auto-scaling-group-names= --include-instances --instance-ids= --activity-ids=
      --auto-scaling-group-name= --include-deleted-groups --policy-names= --policy-types=
      --instance-refresh-ids= --scheduled-action-names=`,
  },
  "application-autoscaling": {
    operations: "describe-scalable-targets describe-scaling-activities describe-scaling-policies",
    options: `--service-namespace= --resource-ids= --scalable-dimension= --resource-id=
      --include-not-scaled-activities --policy-names=`,
  },
  elbv2: {
    operations: `describe-load-balancers describe-load-balancer-attributes describe-target-groups
      describe-target-group-attributes describe-target-health describe-listeners describe-rules describe-tags`,
    options: `--load-balancer-arns= --names= --load-balancer-arn= --target-group-arns= --target-group-arn= --targets=
      --include= --listener-arns= --listener-arn= --rule-arns= --resource-arns=`,
  },
  elb: {
    operations: "describe-load-balancers describe-instance-health",
    options: "--load-balancer-names= --load-balancer-name= --instances=",
  },
  ecs: {
    operations: `list-clusters list-services list-tasks list-task-definitions list-container-instances describe-clusters
      describe-services describe-tasks describe-container-instances`,
    options: `--cluster= --launch-type= --scheduling-strategy= --container-instance= --family= --started-by=
      --service-name= --desired-status= --family-prefix= --status= --sort= --clusters= --include= --services=
      --tasks= --container-instances=`,
  },
  eks: {
    operations: `list-clusters list-nodegroups list-addons list-updates list-fargate-profiles describe-cluster
      describe-nodegroup describe-addon describe-update`,
    options: "--include= --cluster-name= --name= --nodegroup-name= --addon-name= --update-id=",
  },
  ecr: {
    operations: "describe-repositories describe-images describe-image-scan-findings list-images",
    options: "--registry-id= --repository-names= --repository-name= --image-ids= --image-id=",
  },
  lambda: {
    operations: "list-aliases list-event-source-mappings get-alias get-function-concurrency get-account-settings",
    options: "--function-name= --function-version= --event-source-arn= --name=",
  },
  rds: {
    operations: `describe-db-instances describe-db-clusters describe-db-snapshots describe-db-cluster-snapshots
      describe-db-parameters describe-db-parameter-groups describe-db-log-files describe-db-proxies
      describe-events describe-pending-maintenance-actions`,
    options: `--db-instance-identifier= --db-cluster-identifier= --include-shared --db-snapshot-identifier=
      --snapshot-type= --include-public --dbi-resource-id= --db-cluster-snapshot-identifier=
      --db-cluster-resource-id= --db-parameter-group-name= --source= --filename-contains= --file-last-written=
      --file-size= --db-proxy-name= --source-identifier= --source-type= --duration= --event-categories=
      --resource-identifier=`,
  },
  elasticache: {
    operations: "describe-cache-clusters describe-replication-groups describe-events",
    options: `--cache-cluster-id= --show-cache-node-info --replication-group-id= --source-identifier= --source-type=
      --duration=`,
  },
  dynamodb: {
    operations: "list-tables describe-table describe-limits describe-time-to-live describe-continuous-backups",
    options: "--exclusive-start-table-name= --table-name=",
  },
  s3api: {
    operations: `list-buckets list-objects list-objects-v2 list-object-versions head-bucket head-object
      get-bucket-location get-bucket-versioning get-bucket-policy get-bucket-encryption get-bucket-tagging
      get-bucket-lifecycle-configuration get-public-access-block`,
    options: `--max-buckets= --continuation-token= --prefix= --bucket-region= --bucket= --delimiter= --max-keys=
      --fetch-owner --start-after= --key= --version-id=`,
  },
  sqs: {
    operations: "list-queues get-queue-url get-queue-attributes list-dead-letter-source-queues",
    options: "--queue-name-prefix= --queue-name= --queue-owner-aws-account-id= --queue-url= --attribute-names=",
  },
  sns: {
    operations: "list-topics get-topic-attributes",
    options: "--topic-arn=",
  },
  kinesis: {
    operations: "list-streams list-shards describe-stream describe-stream-summary",
    options: "--exclusive-start-stream-name= --stream-name= --shard-filter= --stream-arn=",
  },
  kafka: {
    operations: "list-clusters list-clusters-v2 describe-cluster",
    options: "--cluster-name-filter= --cluster-type-filter= --cluster-arn=",
  },
  logs: {
    operations: `describe-log-groups describe-log-streams describe-metric-filters describe-queries filter-log-events
      get-log-events get-query-results`,
    options: `--account-identifiers= --log-group-name-prefix= --log-group-name-pattern= --include-linked-accounts
      --log-group-class= --log-group-identifiers= --log-group-name= --log-group-identifier=
      --log-stream-name-prefix= --order-by= --descending --filter-name-prefix= --metric-name=
      --metric-namespace= --status= --query-language= --log-stream-names= --filter-pattern= --interleaved
      --log-stream-name= --start-from-head --query-id= --no-start-from-head --no-descending`,
  },
  cloudwatch: {
    operations: `describe-alarms describe-alarms-for-metric describe-alarm-history list-metrics list-dashboards
      get-metric-data get-metric-statistics`,
    options: `--alarm-names= --alarm-name-prefix= --alarm-types= --children-of-alarm-name= --parents-of-alarm-name=
      --state-value= --action-prefix= --metric-name= --namespace= --statistic= --extended-statistic=
      --dimensions= --period= --unit= --alarm-name= --history-item-type= --start-date= --end-date= --scan-by=
      --recently-active= --include-linked-accounts --owning-account= --dashboard-name-prefix=
      --metric-data-queries= --max-datapoints= --label-options= --statistics= --extended-statistics=`,
  },
  cloudtrail: {
    operations: "lookup-events describe-trails get-trail-status",
    options: "--lookup-attributes= --event-category= --trail-name-list= --include-shadow-trails --name=",
  },
  cloudformation: {
    operations: `list-stacks list-stack-resources list-change-sets describe-stacks describe-stack-events
      describe-stack-resource describe-stack-resources`,
    options: "--stack-status-filter= --stack-name= --logical-resource-id= --physical-resource-id=",
  },
  route53: {
    operations: `list-hosted-zones list-hosted-zones-by-name list-resource-record-sets list-health-checks get-hosted-zone
      get-health-check-status get-change`,
    options: `--hosted-zone-type= --dns-name= --hosted-zone-id= --start-record-name= --start-record-type=
      --start-record-identifier= --id= --health-check-id=`,
  },
  cloudfront: {
    operations: "list-invalidations get-invalidation",
    options: "--distribution-id= --id=",
  },
  acm: {
    operations: "list-certificates describe-certificate",
    options: "--certificate-statuses= --includes= --sort-by= --sort-order= --certificate-arn=",
  },
  iam: {
    operations: `list-roles list-users list-groups list-policies list-account-aliases list-role-policies
      list-attached-role-policies list-attached-user-policies get-role get-user get-policy get-policy-version
      get-role-policy`,
    options: `--path-prefix= --scope= --only-attached --role-name= --user-name= --policy-arn= --version-id=
      --policy-name=`,
  },
  deploy: {
    operations: "list-applications list-deployments list-deployment-groups get-deployment",
    options: `--application-name= --deployment-group-name= --include-only-statuses= --create-time-range=
      --deployment-id=`,
  },
  codepipeline: {
    operations: "list-pipelines list-pipeline-executions get-pipeline-state",
    options: "--pipeline-name= --name=",
  },
  stepfunctions: {
    operations: "list-state-machines list-executions",
    options: "--state-machine-arn= --status-filter=",
  },
  events: {
    operations: "list-rules describe-rule",
    options: "--name-prefix= --event-bus-name= --name=",
  },
  health: {
    operations: "describe-events describe-event-details",
    options: "--event-arns=",
  },
  "service-quotas": {
    operations: "list-service-quotas get-service-quota",
    options: "--service-code= --quota-code=",
  },
  ssm: {
    operations: "describe-instance-information",
    options: "--instance-information-filter-list=",
  },
};
