-- Follows the system prompt on Windows, where a model would otherwise guess the shell.
---@param context space.PromptContext
return function(context)
  if context.shell == "PowerShell" then
    return "This is Windows without bash: write every command in PowerShell."
  end
  return "This is Windows. Commands run in Git Bash; write paths with forward slashes."
end
