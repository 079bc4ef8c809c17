name: llm-handshake
description: Check an OpenAI-compatible endpoint, write the report to the job summary, and fail as the check does.

inputs:
  base-url:
    description: The API's root, usually ending in /v1.
  model:
    description: The chat model.
  api-key:
    description: The key, from a secret. It becomes OPENAI_API_KEY for this step only.
  no-auth:
    description: Send no key (true or false).
    default: "false"
  allow-inference:
    description: Consent to requests that run the model and may be billed (true or false).
    default: "false"
  probes:
    description: Probes and groups, such as core or all. Without them, only the model list is fetched.
  config:
    description: A config file in the workspace.
  endpoint:
    description: The section of that file to use.
  baseline:
    description: A JSON report whose failures are known. Only new ones fail the step.
  report:
    description: Where to write the JSON report.
    default: llm-handshake.json
  args:
    description: More options for check, one on a line, such as --timeout 60. No shell reads them, so use no quotes.
  python:
    description: The command for Python 3.10 or later. By default python3, or else python.

outputs:
  exit-code:
    description: 0 passed, 1 failed or stopped early, 2 bad configuration, 3 a regression against the baseline, 5 a bug in the tool.
    value: ${{ steps.check.outputs.exit-code }}
  report:
    description: The JSON report's path, if this run wrote one.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_NO_AUTH: ${{ inputs.no-auth }}
        INPUT_ALLOW_INFERENCE: ${{ inputs.allow-inference }}
        INPUT_PROBES: ${{ inputs.probes }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ENDPOINT: ${{ inputs.endpoint }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
