# What --semgrep looks for: unsafe settings, which need no trace to be faults.
rules:
  - id: jwt-signature-unchecked
    languages: [python]
    severity: ERROR
    message: The token is decoded without checking its signature, so anyone can write its claims.
    metadata: {cwe: CWE-347}
    pattern: 'jwt.decode(..., options={..., "verify_signature": False, ...}, ...)'

  - id: ssh-host-key-unchecked
    languages: [python]
    severity: WARNING
    message: The client accepts any SSH host key that it has not seen, so another machine can pose as the server.
    metadata: {cwe: CWE-295}
    pattern-either:
      - pattern: $CLIENT.set_missing_host_key_policy(paramiko.AutoAddPolicy())
      - pattern: $CLIENT.set_missing_host_key_policy(paramiko.AutoAddPolicy)

  - id: temporary-name-race
    languages: [python]
    severity: WARNING
    message: Another process can create this file between naming and opening it. Use tempfile.mkstemp.
    metadata: {cwe: CWE-377}
    pattern: tempfile.mktemp(...)

  - id: tar-extracted-unfiltered
    languages: [python]
    severity: WARNING
    message: Before Python 3.14, a member's name or link can lead outside the folder. Pass filter="data".
    metadata: {cwe: CWE-22}
    patterns:
      - pattern-inside: |
          with tarfile.open(...) as $ARCHIVE:
              ...
      - pattern: $ARCHIVE.extractall(...)
      - pattern-not: $ARCHIVE.extractall(..., filter=$FILTER, ...)
      - pattern-not: $ARCHIVE.extractall(..., members=$MEMBERS, ...)

  - id: world-writable-file
    languages: [python]
    severity: WARNING
    message: Every user of the machine may change this file.
    metadata: {cwe: CWE-732}
    pattern-either:
      - pattern: os.chmod($PATH, 0o777, ...)
      - pattern: os.chmod($PATH, 0o666, ...)
