#!/bin/sh
# What the jobs of the workflow do. Usage: sh tazuna-ci.sh COMMAND [STACK]
set -eu
unset CDPATH
cd -- "$(dirname -- "$0")"

stack=${2-}
environment=@ENVIRONMENT@
file=@FILE@
lock=@LOCK@
main=@BRANCH@
branch=tazuna/@NAME@/$stack-lock
title="Lock the newest versions of @NAME@ for $stack"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install() {
  python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement requirements.txt
}

# The job's identity is for one environment, so the stack config may not choose another.
on_stack() {
  pulumi "$@" --stack="$stack" ${environment:+"--config=environment=$environment"} \
    --diff --non-interactive
}

preview() {
  if [ -z "${PULUMI_BACKEND_URL-}${PULUMI_ACCESS_TOKEN-}" ]; then
    echo "No preview: the environment $stack-preview has no access to the state."
    return
  fi
  on_stack preview --config=fetchInPreview=false
}

deploy() {
  if [ -n "${KUBECONFIG_TEXT-}" ]; then
    export KUBECONFIG="$scratch/kubeconfig"
    printenv KUBECONFIG_TEXT >"$KUBECONFIG"
    unset KUBECONFIG_TEXT
  elif [ -z "${KUBECONFIG-}" ]; then
    # The runner's own cluster would be the wrong one.
    echo "error: the environment $stack has neither KUBECONFIG_TEXT nor KUBECONFIG" >&2
    exit 1
  fi
  git --no-pager log -1 --format="Deploying %h to $stack: %s"
  on_stack up --yes --skip-preview
}

# Keeps one request for the stack up to date. Its branch is written anew each time.
propose() {
  if [ ! -e "$lock" ]; then
    echo "The lock has been removed, so there is nothing to propose."
    return
  fi
  .venv/bin/tazuna-pulumi lock --file-path="$file" --environment="$environment" >"$scratch/moved"
  cat "$scratch/moved"
  proposed=$(git ls-remote origin "refs/heads/$branch")
  if git --literal-pathspecs diff --quiet -- "$lock"; then
    # Without its branch, a request that is out of date closes.
    if [ -n "$proposed" ]; then git push origin ":refs/heads/$branch"; fi
    return
  fi
  {
    printf 'Merge this to deploy these versions. To decline, close it and keep its branch.\n\n'
    # Indented, names stay text. The job's log has what is too long for a request.
    head -n 200 "$scratch/moved" | cut -c 1-250 | sed 's/^/    /'
  } >"$scratch/body"
  if [ -n "$proposed" ]; then
    git fetch --quiet origin "refs/heads/$branch"
    # Another push would dismiss the approvals, or undo a decline.
    if git --literal-pathspecs diff --quiet FETCH_HEAD -- "$lock"; then
      echo "The branch $branch has this already."@IF_UNCHANGED@
      return
    fi
  fi
  git --literal-pathspecs -c user.name=tazuna-pulumi -c user.email=tazuna-pulumi@invalid \
    commit --quiet --message="$title" --message="$(cat "$scratch/moved")" -- "$lock"
  push_request
}

@REQUESTS@
case ${1-} in
  # A job that has waited, or is run again, must not bring an older commit back.
  newest) git fetch --quiet origin "refs/heads/$main" && git checkout --quiet --detach FETCH_HEAD ;;
  install) install ;;
  check) .venv/bin/tazuna-pulumi check --strict --file-path="$file" ;;
  has-lock) if [ -e "$lock" ]; then echo true; else echo false; fi ;;
  preview | deploy | propose) : "${stack:?name the stack}" && "$1" ;;
  *) echo "error: give newest, install, check, has-lock, preview, deploy or propose" >&2 && exit 2 ;;
esac
