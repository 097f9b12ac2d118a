name: tls
description: A TLS Secret from one file that holds a key and its certificates
runtime:
  name: python
  options:
    virtualenv: .venv
