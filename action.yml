name: amlio validate
description: Checks Azure ML jobs, components, environments, data assets and schedules, and annotates each finding.

inputs:
  paths:
    description: The files and folders to check, one per line.
    default: "."
  exclude:
    description: Paths or gitignore patterns to leave out, one per line, as with `--exclude`.
    default: ""
  working-directory:
    description: The folder that `paths`, `exclude`, `values` and `sarif-file` start from.
    default: "."
  strict:
    description: With `true`, a warning fails the step too.
    default: "false"
  resolve:
    description: With `true`, each environment is also solved. This asks the package registries.
    default: "false"
  values:
    description: Partial jobs to lay over the job, one file per line, as with `--values`.
    default: ""
  set:
    description: Changes to the job, one KEY=VALUE per line, as with `--set`.
    default: ""
  sarif-file:
    description: A file to write the findings to as SARIF, for code scanning.
    default: ""

# Inputs reach the scripts only as variables. An expression inside a script would be run as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false # Later steps keep the workflow's own Python.

    - id: install
      name: Install amlio
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_RESOLVE: ${{ inputs.resolve }}
      run: |
        unset PYTHONPATH PYTHONHOME
        folder=$(mktemp -d "$RUNNER_TEMP/amlio.XXXXXX")
        # pip builds inside the source folder, which may be part of the workflow's checkout.
        cp -RP "$ACTION_PATH/." "$folder/source"
        cd "$folder/source"
        "$ACTION_PYTHON" -m venv "$folder/venv"
        programs=$folder/venv/bin
        if [ "$RUNNER_OS" = Windows ]; then programs=$folder/venv/Scripts; fi
        case $INPUT_RESOLVE in
          true | True | TRUE) package='.[envs]' ;;
          *) package=. ;;
        esac
        "$programs/python" -m pip install --quiet --disable-pip-version-check --no-compile \
          --constraint constraints.txt "$package"
        echo "amlio=$programs/amlio" >> "$GITHUB_OUTPUT"

    - id: validate
      name: Validate
      shell: bash
      env:
        ACTION_AMLIO: ${{ steps.install.outputs.amlio }}
        ACTION_PATH: ${{ github.action_path }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_RESOLVE: ${{ inputs.resolve }}
        INPUT_VALUES: ${{ inputs.values }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        unset PYTHONPATH PYTHONHOME CDPATH
        arguments=()

        # No input is quoted in these errors, since the runner acts on commands in the log.
        refuse() {
          echo "::error title=amlio::$1"
          exit 2
        }

        # add_flag NAME VALUE adds --NAME if VALUE is true.
        add_flag() {
          case $2 in
            true | True | TRUE) arguments+=("--$1") ;;
            false | False | FALSE | '') ;;
            *) refuse "the input $1 must be true or false" ;;
          esac
        }

        # add_lines PREFIX TEXT adds one argument for each line that is not blank.
        add_lines() {
          while read -r line; do
            if [ -n "$line" ]; then arguments+=("$1$line"); fi
          done <<< "${2//$'\r'/}"
        }

        add_flag strict "$INPUT_STRICT"
        add_flag resolve "$INPUT_RESOLVE"
        add_lines --values= "$INPUT_VALUES"
        add_lines --set= "$INPUT_SET"
        add_lines --exclude= "$INPUT_EXCLUDE"
        # With `uses: ./tools/amlio`, amlio's own broken examples are in the workflow's checkout.
        arguments+=("--exclude=$ACTION_PATH" --)
        add_lines '' "${INPUT_PATHS:-.}"

        cd -- "${INPUT_WORKING_DIRECTORY:-.}" 2> /dev/null ||
          refuse "the input working-directory names no folder; is the repository checked out?"

        status=0
        "$ACTION_AMLIO" validate --format github "${arguments[@]}" || status=$?

        if [ -n "$INPUT_SARIF_FILE" ]; then
          # The first run has given the messages and the status.
          sarif=$("$ACTION_AMLIO" validate --format sarif "${arguments[@]}" 2> /dev/null) || true
          if [ -n "$sarif" ]; then
            { mkdir -p -- "$(dirname -- "$INPUT_SARIF_FILE")" &&
              printf '%s\n' "$sarif" > "$INPUT_SARIF_FILE"; } 2> /dev/null ||
              refuse "the input sarif-file names a file that cannot be written"
          fi
        fi
        exit "$status"
