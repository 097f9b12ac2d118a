push_request() {
  git push --force origin "HEAD:refs/heads/$branch"
  open_request HEAD
}

# Opens the pull request for a commit, unless there is one, or one was closed for that commit.
open_request() {
  commit=$(git rev-parse "$1")
  found=$(gh pr view "$branch" --json state,headRefOid --template '{{.state}} {{.headRefOid}}' || true)
  case $found in
    OPEN*) gh pr edit "$branch" --body-file "$scratch/body" ;;
    *" $commit") echo "Its pull request was closed, so no other is opened." ;;
    *) gh pr create --head "$branch" --base "$main" --title "$title" --body-file "$scratch/body" ;;
  esac
}
