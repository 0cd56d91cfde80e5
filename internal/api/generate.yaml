package: api
generate:
  models: true
  chi-server: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  # Callers read the answers themselves, so the client that parses them is left out.
  # A template must print something, if only "", to take the place of the generator's own.
  user-templates:
    client-with-responses.tmpl: |
      {{""}}
