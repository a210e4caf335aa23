apiVersion: v2
name: marsql
description: Self-hosted text-to-SQL, as five services and their vLLM engines
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0" # for `sleep` in a preStop hook
