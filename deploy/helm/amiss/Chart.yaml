apiVersion: v2
name: amiss
description: Streaming anomaly scoring over HTTP
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.25.0-0"
