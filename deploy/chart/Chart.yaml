apiVersion: v2
name: mottle
description: Mottle's gRPC gateway and its pools of workers
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
