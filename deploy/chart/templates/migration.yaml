{{- if .Values.migration.enabled }}
{{- $secrets := merge dict (deepCopy .Values.migration.secrets) (pick .Values.secrets "database.url" "database.password") }}
{{- $settings := deepCopy (pick .Values.settings "database" "log") }}
{{- if and $settings.database (hasKey $secrets "database.url") }}
{{- $_ := unset $settings.database "url" }}
{{- end }}
{{- if and (hasKey .Values.migration.secrets "database.url") (not (hasKey .Values.migration.secrets "database.password")) }}
{{- $_ := unset $secrets "database.password" }}
{{- end -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "sppd-sync.name" . }}-migrate
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{ include "sppd-sync.podLabels" (list . "migration") }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "sppd-sync.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{- include "sppd-sync.container" . | nindent 10 }}
          args: [migrate]
          env:
            {{- include "sppd-sync.settings" (list "" $settings) | trim | nindent 12 }}
            {{- include "sppd-sync.secrets" $secrets | trim | nindent 12 }}
          volumeMounts:
            - { name: secrets, mountPath: /etc/sppd-sync/secrets, readOnly: true }
      volumes:
        - {{- include "sppd-sync.secretsVolume" (merge dict $secrets .Values.files) | nindent 10 }}
{{- end }}
