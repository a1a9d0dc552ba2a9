# `python proto/generate.py` copies the googleapis files that the API imports to build/googleapis.
version: v2
modules:
  - path: .
    excludes: [build]
  - path: build/googleapis
    lint:
      ignore: [build/googleapis]
lint:
  use: [STANDARD, COMMENTS]
  # Standard methods return the resource itself, as Google's API guidelines have it.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
