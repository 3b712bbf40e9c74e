apiVersion: v2
name: sppd-sync
description: Keeps Power Street's copy of SPPD's products in step, over Kafka and PostgreSQL
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
