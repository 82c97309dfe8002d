apiVersion: v2
name: cleaner
description: Removes what a Kubernetes cluster no longer needs, and never anything else
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [cleanup, janitor, ttl]
