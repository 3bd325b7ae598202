# For the compose profile `monitoring`. Alerts show at http://localhost:9093; fill in the receivers to be told of them.
route:
  receiver: nobody
  group_by: [alertname]
  routes:
    # Pages. One incident is one notification, over all its streams, and never waits behind an earlier one.
    - matchers: ['alertname =~ "Amiss.+"', 'page = "true"']
      receiver: pager
      group_by: [incident]
      # Long enough for every series of one scrape to arrive.
      group_wait: 30s
      # What joins the incident after that comes as one update.
      group_interval: 5m
    # The other alerts wake nobody. Send them to a channel, or nowhere.
    - matchers: ['alertname =~ "Amiss.+"', 'page = "false"']
      receiver: nobody
      group_by: [stream]

# An alert that turns critical, or begins to page, has new labels, and so is a new alert here.
# These keep the end of the earlier one out of notifications, where it would read as "resolved".
inhibit_rules:
  - source_matchers: ['alertname =~ "Amiss.+"', 'severity = "critical"']
    target_matchers: ['alertname =~ "Amiss.+"', 'severity = "warning"']
    equal: [alertname, stream, key, incident]
  - source_matchers: ['alertname =~ "Amiss.+"', 'page = "true"']
    target_matchers: ['alertname =~ "Amiss.+"', 'page = "false"']
    equal: [alertname, stream, key]

receivers:
  - name: nobody
  - name: pager
    # The annotation `page` is a whole message. At the end it says whether the incident recovered, which "resolved" does not.
    # slack_configs:
    #   - api_url: https://hooks.slack.com/services/YOUR/OWN/HOOK
    #     send_resolved: true
    #     title: Amiss
    #     text: '{{ (index (or .Alerts.Firing .Alerts) 0).Annotations.page | reReplaceAll "<" "&lt;" }}'
