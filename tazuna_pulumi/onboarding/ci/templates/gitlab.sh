# A job's token cannot open a merge request through the API. These options open or update one.
push_request() {
  # An option is one line, in which GitLab reads \n as a line break.
  description=$(sed -e 's/\\n/\\ n/g' -e 's/$/\\n/' "$scratch/body" | tr -d '\n')
  git push --force origin "HEAD:refs/heads/$branch" -o merge_request.create \
    -o "merge_request.target=$main" -o merge_request.remove_source_branch \
    -o "merge_request.title=$title" -o "merge_request.description=$description"
}
