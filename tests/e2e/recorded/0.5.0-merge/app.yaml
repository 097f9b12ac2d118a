spec:
  provider: random
  secrets:
    - items:
        db: {mapTo: PASSWORD}
        db.previous: {mapTo: OLD, optional: true}
    - {provider: stack, all: true}
  static:
    TOKEN: made-up
    tls.crt: "two\nlines"
  templates:
    auth: "{{ htpasswd .Vars.user .PASSWORD }}"
  outputs:
    - kubernetesSecret:
        namespace: recorded
        name: app
        merge: true
