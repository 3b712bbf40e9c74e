{{/* Takes the root, and the pod's component. */}}
{{- define "sppd-sync.podLabels" -}}
{{- $ours := include "sppd-sync.labels" (first .) | fromYaml }}
{{- merge (dict "app.kubernetes.io/component" (last .)) $ours (first .).Values.podLabels | toJson }}
{{- end }}

{{/* What the replicas and the Jobs share. It meets the restricted Pod Security level. */}}
{{- define "sppd-sync.pod" -}}
{{ with .Values.serviceAccountName -}}
serviceAccountName: {{ quote . }}
{{ end -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .Values.user.id }}
  runAsUser: {{ int . }}
  {{- end }}
  {{- with .Values.user.group }}
  runAsGroup: {{ int . }}
  fsGroup: {{ int . }}
  {{- end }}
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
priorityClassName: {{ quote .Values.priorityClassName }}
{{- end }}

{{- define "sppd-sync.container" -}}
name: sppd-sync
{{- $image := print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) }}
image: {{ list $image .Values.image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
resources: {{ toJson .Values.resources }}
{{- end }}

{{/* Takes file names, each with its key of a Secret. libpq refuses a private key that others may read. */}}
{{- define "sppd-sync.secretsVolume" -}}
name: secrets
projected:
  defaultMode: 288 # 0440
  sources:
    {{- range $file, $secret := . }}
    - secret:
        name: {{ quote $secret.name }}
        items: [{ key: {{ quote $secret.key }}, path: {{ quote $file }} }]
    {{- end }}
{{- end }}
