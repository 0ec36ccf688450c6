# Fixed turns that stand in for a model, so that the example needs no API key.
tidy:
  - calls: [{tool: Bash, input: {command: rm -r build}}]
  - say: The build folder is gone.
status:
  - calls: [{tool: Bash, input: {command: cat settings.ini}}]
  - say: This is the test stage.
