# Keeps Kubernetes Secrets in step with their sources. The commands are in tazuna-ci.sh.
.@NAME@:
  image: pulumi/pulumi-python-3.13
  needs: []
  before_script:
    - @ENTER@

.@NAME@-stacks:
  extends: .@NAME@
  parallel:
    matrix:
      - STACK: @STACKS@

.@NAME@-trusted:
  extends: .@NAME@-stacks
  stage: deploy
  interruptible: false
  timeout: 30 minutes@LOGINS@

@NAME@:check:
  extends: .@NAME@
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == @BRANCH@ && $CI_PIPELINE_SOURCE == "push"
  script:
    - sh tazuna-ci.sh install
    - sh tazuna-ci.sh check

# It reads no source. But whoever can decrypt the state can read the deployed values, and a
# merge request can change this job: protect its environment.
@NAME@:preview:
  extends: .@NAME@-stacks
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  environment: {name: $STACK-preview, action: prepare}
  script:
    - sh tazuna-ci.sh install
    - sh tazuna-ci.sh preview "$STACK"

# It waits neither for the check nor for another stack, so that those hold up no rollback.
@NAME@:deploy:
  extends: .@NAME@-trusted
  rules:
    - if: $CI_COMMIT_BRANCH == @BRANCH@ && $CI_PIPELINE_SOURCE != "schedule"
  environment: {name: $STACK}
  resource_group: @NAME@-$STACK
  script:
    - sh tazuna-ci.sh newest
    - sh tazuna-ci.sh install
    - sh tazuna-ci.sh deploy "$STACK"

@NAME@:schedule:
  extends: .@NAME@-trusted
  rules:
    - if: $CI_COMMIT_BRANCH == @BRANCH@ && $CI_PIPELINE_SOURCE == "schedule"
  # If this counted as a deployment, GitLab could drop a waiting one as outdated.
  environment: {name: $STACK, action: prepare}
  resource_group: @NAME@-$STACK
  script:
    - sh tazuna-ci.sh newest
    - sh tazuna-ci.sh install
    - if [ "$(sh tazuna-ci.sh has-lock)" = true ]; then task=propose; else task=deploy; fi
    - sh tazuna-ci.sh "$task" "$STACK"
